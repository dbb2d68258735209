#include "module/clients/ldap/ldap_client.h"

#include <fmt/core.h>
#include <ldap.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <span>

#include "module/clients/idle_connections.h"

namespace sessiongate {
namespace {

using LdapString = std::unique_ptr<char, decltype(&ldap_memfree)>;

// Below the default MaxPageSize of Active Directory, 1,000.
constexpr int kPageSize = 500;

// The library initializes itself in its first call, which two threads must not make together.
int initialize_library() {
  static const int status = [] {
    int version = 0;
    return ldap_get_option(nullptr, LDAP_OPT_PROTOCOL_VERSION, &version);
  }();
  return status;
}

class LdapConnection {
 public:
  explicit LdapConnection(const LdapServerSettings& server_settings) : url_(server_settings.url) {
    require_success(initialize_library(), "cannot start");
    LDAP* handle = nullptr;
    require_success(ldap_initialize(&handle, ("ldap://" + server_settings.address).c_str()),
                    "cannot start");
    ldap_.reset(handle);

    // These timeouts only end a thread that TimeoutExecutor has abandoned.
    const timeval io_timeout{.tv_sec = server_settings.timeout.count() + 1, .tv_usec = 0};
    set_option(LDAP_OPT_NETWORK_TIMEOUT, &io_timeout);
    set_option(LDAP_OPT_TIMEOUT, &io_timeout);
    set_int_option(LDAP_OPT_PROTOCOL_VERSION, LDAP_VERSION3);
    set_option(LDAP_OPT_REFERRALS, LDAP_OPT_OFF);
    set_option(LDAP_OPT_RESTART, LDAP_OPT_ON);
    require_success(ldap_connect(ldap_.get()), "cannot connect");
    if (server_settings.tls != LdapServerSettings::Tls::kNone)
      start_tls(server_settings, io_timeout);
  }

  // Returns false if the server rejects the credentials.
  bool bind(const std::string& dn, std::string password) {
    berval credentials{.bv_len = password.size(), .bv_val = password.data()};
    const int status = ldap_sasl_bind_s(ldap_.get(), dn.c_str(), LDAP_SASL_SIMPLE, &credentials,
                                        nullptr, nullptr, nullptr);
    // Some servers give the last three for a user who is locked out or has no password.
    for (const int denial_status : {LDAP_INVALID_CREDENTIALS, LDAP_INAPPROPRIATE_AUTH,
                                    LDAP_CONSTRAINT_VIOLATION, LDAP_UNWILLING_TO_PERFORM}) {
      if (status == denial_status) return false;
    }
    require_success(status, "cannot bind");
    return true;
  }

  LdapResult search(LdapSearch query) {
    LdapResult result;
    std::string cookie = read_page(query, {}, result);
    while (!cookie.empty() && !result.truncated) {
      cookie = read_page(query, cookie, result);
    }
    return result;
  }

 private:
  struct Unbind {
    void operator()(LDAP* handle) const { ldap_unbind_ext(handle, nullptr, nullptr); }
  };

  // Appends the page that `cookie` identifies to `result`; an unpaged search has one page. Returns
  // the cookie of the next page, which is empty after the last.
  std::string read_page(LdapSearch& query, std::string cookie, LdapResult& result) {
    const std::string failure = "cannot search " + query.base;
    std::vector<char*> attributes;
    attributes.reserve(query.attributes.size() + 1);
    for (std::string& attribute : query.attributes) attributes.push_back(attribute.data());
    attributes.push_back(nullptr);

    std::array<LDAPControl*, 2> controls{};
    if (query.paged) {
      berval position{.bv_len = cookie.size(), .bv_val = cookie.data()};
      require_success(
          ldap_create_page_control(ldap_.get(), kPageSize, &position, 0, controls.data()), failure);
    }
    const std::unique_ptr<LDAPControl, decltype(&ldap_control_free)> control_owner(
        controls[0], &ldap_control_free);
    LDAPMessage* response = nullptr;
    const int status =
        ldap_search_ext_s(ldap_.get(), query.base.c_str(), LDAP_SCOPE_SUBTREE, query.filter.c_str(),
                          attributes.data(), 0, query.paged ? controls.data() : nullptr, nullptr,
                          nullptr, query.max_entries, &response);
    const std::unique_ptr<LDAPMessage, decltype(&ldap_msgfree)> owner(response, &ldap_msgfree);
    // OpenLDAP reports an administrative limit if paging is disabled or kPageSize is too large.
    result.truncated =
        status == LDAP_SIZELIMIT_EXCEEDED || (query.paged && status == LDAP_ADMINLIMIT_EXCEEDED);
    if (!result.truncated) require_success(status, failure);

    for (LDAPMessage* message = ldap_first_entry(ldap_.get(), response); message != nullptr;
         message = ldap_next_entry(ldap_.get(), message)) {
      const LdapString dn(ldap_get_dn(ldap_.get(), message), &ldap_memfree);
      if (!dn) require_success(LDAP_DECODING_ERROR, failure);
      LdapEntry& entry = result.entries.emplace_back(LdapEntry{dn.get(), {}});
      for (const std::string& name : query.attributes)
        entry.values[name] = read_values(message, name);
    }
    for (LDAPMessage* message = ldap_first_reference(ldap_.get(), response); message != nullptr;
         message = ldap_next_reference(ldap_.get(), message)) {
      result.referral_dns.push_back(parse_referral_dn(message));
    }
    if (query.max_entries > 0 && std::ssize(result.entries) >= query.max_entries) {
      result.truncated = true;
    }
    return query.paged && !result.truncated ? parse_page_cookie(response) : "";
  }

  // Empty if `reference` names no DN. Its URLs are alternatives, so the first is enough.
  std::string parse_referral_dn(LDAPMessage* reference) {
    char** urls = nullptr;
    require_success(ldap_parse_reference(ldap_.get(), reference, &urls, nullptr, 0),
                    "cannot parse a referral");
    const std::unique_ptr<void*, decltype(&ldap_memvfree)> urls_owner(
        reinterpret_cast<void**>(urls), &ldap_memvfree);
    LDAPURLDesc* url = nullptr;
    if (urls == nullptr || ldap_url_parse(*urls, &url) != LDAP_URL_SUCCESS) return {};
    const std::unique_ptr<LDAPURLDesc, decltype(&ldap_free_urldesc)> owner(url, &ldap_free_urldesc);
    return url->lud_dn == nullptr ? "" : url->lud_dn;
  }

  std::string parse_page_cookie(LDAPMessage* response) {
    constexpr std::string_view kFailure = "cannot parse the paged results control";
    LDAPControl** controls = nullptr;
    require_success(
        ldap_parse_result(ldap_.get(), response, nullptr, nullptr, nullptr, nullptr, &controls, 0),
        kFailure);
    const std::unique_ptr<LDAPControl*, decltype(&ldap_controls_free)> owner(controls,
                                                                             &ldap_controls_free);
    LDAPControl* control = ldap_control_find(LDAP_CONTROL_PAGEDRESULTS, controls, nullptr);
    if (control == nullptr) return {};  // The server ignored the control.
    ber_int_t estimated_count = 0;
    berval cookie{};
    require_success(
        ldap_parse_pageresponse_control(ldap_.get(), control, &estimated_count, &cookie), kFailure);
    const LdapString cookie_owner(cookie.bv_val, &ldap_memfree);
    return {cookie.bv_val, cookie.bv_val + cookie.bv_len};
  }

  void start_tls(const LdapServerSettings& server_settings, const timeval& io_timeout) {
    // Overrides ldap.conf and the environment.
    set_int_option(LDAP_OPT_X_TLS_REQUIRE_CERT, LDAP_OPT_X_TLS_HARD);
    set_option(LDAP_OPT_X_TLS_CACERTFILE, server_settings.ca_file.c_str());
    const int as_server = 0;
    if (ldap_set_option(ldap_.get(), LDAP_OPT_X_TLS_NEWCTX, &as_server) != LDAP_OPT_SUCCESS) {
      throw SourceDown(
          fmt::format("{}: cannot read the certificates in {}", url_, server_settings.ca_file));
    }
    // If the server does not respond to the handshake, libldap busy-loops forever unless the
    // connection is marked asynchronous. That option must be set after connecting, so TLS is
    // started here, for ldaps too. The socket still blocks, and needs its own timeout.
    int socket = -1;
    require_success(ldap_get_option(ldap_.get(), LDAP_OPT_DESC, &socket), "cannot connect");
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &io_timeout, sizeof io_timeout);
    set_option(LDAP_OPT_CONNECT_ASYNC, LDAP_OPT_ON);
    require_success(server_settings.tls == LdapServerSettings::Tls::kImplicit
                        ? ldap_install_tls(ldap_.get())
                        : ldap_start_tls_s(ldap_.get(), nullptr, nullptr),
                    "no TLS with a trusted certificate for this host (see ca_file)");
    set_option(LDAP_OPT_CONNECT_ASYNC, LDAP_OPT_OFF);
  }

  std::vector<std::string> read_values(LDAPMessage* entry, const std::string& attribute) {
    const std::unique_ptr<berval*, decltype(&ldap_value_free_len)> values(
        ldap_get_values_len(ldap_.get(), entry, attribute.c_str()), &ldap_value_free_len);
    std::vector<std::string> texts;
    for (const berval* value : std::span(values.get(), ldap_count_values_len(values.get()))) {
      texts.emplace_back(value->bv_val, value->bv_len);
    }
    std::ranges::sort(texts);
    return texts;
  }

  void set_option(int option, const void* value) {
    require_success(ldap_set_option(ldap_.get(), option, value), "cannot set an option");
  }
  void set_int_option(int option, int value) { set_option(option, &value); }

  void require_success(int status, std::string_view failure) const {
    if (status == LDAP_SUCCESS) return;
    throw SourceDown(fmt::format("{}: {}: {}", url_, failure, ldap_err2string(status)));
  }

  std::string url_;
  std::unique_ptr<LDAP, Unbind> ldap_;
};

}  // namespace

struct LdapClient::State {
  explicit State(LdapServerSettings settings) : server_settings(std::move(settings)) {}

  LdapResult search(const LdapSearch& query) {
    if (std::unique_ptr<LdapConnection> idle_connection = idle_pool.acquire()) {
      try {
        return search_with_connection(std::move(idle_connection), query);
      } catch (const SourceDown&) {
        return search_with_connection(connect(), query);  // The server may have been restarted.
      }
    }
    return search_with_connection(connect(), query);
  }

  LdapResult search_with_connection(std::unique_ptr<LdapConnection> connection,
                                    const LdapSearch& query) {
    LdapResult result = connection->search(query);
    // Closing the connection releases the server's state of an unfinished paged search.
    if (!query.paged || !result.truncated) idle_pool.release(std::move(connection));
    return result;
  }

  [[nodiscard]] std::unique_ptr<LdapConnection> connect() const {
    auto connection = std::make_unique<LdapConnection>(server_settings);
    if (!server_settings.bind_dn.empty() &&
        !connection->bind(server_settings.bind_dn, server_settings.bind_password)) {
      throw SourceDown(server_settings.url + " rejects bind_dn with its bind_password");
    }
    return connection;
  }

  LdapServerSettings server_settings;
  IdleConnectionPool<LdapConnection> idle_pool;
};

LdapClient::LdapClient(const LdapServerSettings& server_settings)
    : shared_(std::make_shared<State>(server_settings)),
      executor_(server_settings.url, server_settings.timeout) {}

LdapResult LdapClient::search(const LdapSearch& query) const {
  return executor_.run([shared = shared_, query] { return shared->search(query); });
}

bool LdapClient::verify_credentials(const std::string& dn, const std::string& password) const {
  // With an empty `dn` or `password`, a bind is anonymous and may succeed.
  if (dn.empty() || password.empty()) return false;
  return executor_.run([shared = shared_, dn, password] {
    return LdapConnection(shared->server_settings).bind(dn, password);
  });
}

std::string format_equality_filter(std::string_view attribute, std::string value) {
  berval plain{.bv_len = value.size(), .bv_val = value.data()};
  berval escaped{};
  if (ldap_bv2escaped_filter_value(&plain, &escaped) != 0) throw std::bad_alloc();
  const LdapString owner(escaped.bv_val, &ldap_memfree);
  return fmt::format("({}={})", attribute, std::string_view(escaped.bv_val, escaped.bv_len));
}

std::string get_rdn_value(const std::string& dn) {
  LDAPDN parsed = nullptr;
  if (initialize_library() != LDAP_SUCCESS ||
      ldap_str2dn(dn.c_str(), &parsed, LDAP_DN_FORMAT_LDAP) != LDAP_SUCCESS || parsed == nullptr) {
    return {};
  }
  const std::unique_ptr<LDAPRDN, decltype(&ldap_dnfree)> owner(parsed, &ldap_dnfree);
  const berval& value = parsed[0][0]->la_value;
  return {value.bv_val, value.bv_val + value.bv_len};
}

}  // namespace sessiongate
