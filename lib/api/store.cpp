#include "sessiongate/store.h"

#include <filesystem>
#include <thread>

#include "lib/api/store_impl.h"
#include "lib/config/read_options.h"
#include "lib/http/cookie.h"
#include "lib/http/url.h"
#include "sessiongate/web.h"

namespace sessiongate {
namespace {

Refused make_cross_site_error() { return {"the request failed the cross-origin (CSRF) check"}; }

std::variant<Ended, Unconfirmed> wait_for_revocation(const RevocationResult& revocation) {
  std::this_thread::sleep_for(revocation.effective_after);
  if (revocation.unconfirmed) return Unconfirmed{revocation.unconfirmed->reason};
  return Ended{revocation.session_count};
}

// For Options built in code. read_options() validates those from a config file.
Options validate_cookie_domain(const Options& options) {
  const std::string& domain = options.cookie.domain;
  if (domain.empty() || is_host_name(domain)) return options;
  throw ConfigError(R"(cookie.domain must be a bare domain in lower case, such as "example.com")");
}

}  // namespace

Store Store::open(const std::string& config_file) {
  ConfigFile file(config_file);
  const ConfigTable root = file.get_root();
  const Options options = read_options(root);
  for (const char* name : {"store", "session", "cookie"})
    file.reject_unknown_keys(root.get_table(name));
  file.throw_if_errors();
  return Store(std::make_shared<Impl>(options, std::filesystem::absolute(config_file)));
}

Store::Store(const Options& options)
    : Store(std::make_shared<Impl>(validate_cookie_domain(options), "")) {}

Lookup Store::check(std::string_view cookie_header) const {
  return impl_->sessions.resolve_session({cookie_header, Activity::kRefresh}).lookup;
}

Lookup Store::peek(std::string_view cookie_header) const {
  return impl_->sessions.resolve_session({cookie_header, Activity::kPassive}).lookup;
}

std::variant<LoggedIn, Refused, Unavailable> Store::log_in(const Request& request,
                                                           const Identity& identity,
                                                           LoginDetails details) const {
  if (is_cross_site(request)) return make_cross_site_error();
  SessionStore& sessions = impl_->sessions;
  if (details.address.empty()) details.address = request.address;
  if (details.browser.empty()) details.browser = request.user_agent;
  const auto outcome =
      sessions.replace_session(identity, details, {.cookie_header = request.cookie});
  if (const auto* unavailable = std::get_if<Unavailable>(&outcome)) return *unavailable;
  if (const auto* refused = std::get_if<Refused>(&outcome)) return *refused;

  const auto& created = std::get<CreatedSession>(outcome);
  const auto replaced = wait_for_revocation(created.replaced);
  const auto* unconfirmed = std::get_if<Unconfirmed>(&replaced);
  return LoggedIn{created.session,
                  format_session_cookie(sessions.get_options(), request.host, created.cookie_value,
                                        details.remembered),
                  unconfirmed != nullptr ? std::optional(*unconfirmed) : std::nullopt};
}

std::variant<LoggedOut, LogoutUnconfirmed, Refused> Store::log_out(const Request& request) const {
  if (is_cross_site(request)) return make_cross_site_error();
  SessionStore& sessions = impl_->sessions;
  const RevocationResult revocation = sessions.revoke_presented_sessions(request.cookie);
  const auto outcome = wait_for_revocation(revocation);
  std::string cookie = sessions.make_logout_cookie(request.host, request.cookie, revocation);
  if (const auto* unconfirmed = std::get_if<Unconfirmed>(&outcome)) {
    return LogoutUnconfirmed{std::move(cookie), unconfirmed->reason};
  }
  return LoggedOut{std::move(cookie)};
}

std::variant<std::vector<Session>, Unavailable> Store::list(std::string_view user) const {
  return impl_->sessions.list_user_sessions(user);
}

std::variant<Ended, Unconfirmed> Store::end(const Session& session) const {
  return wait_for_revocation(impl_->sessions.revoke_session(session));
}

std::variant<Ended, Unconfirmed> Store::end_all(std::string_view user) const {
  return wait_for_revocation(impl_->sessions.revoke_all_for_user(user));
}

std::variant<Ended, Unconfirmed> Store::end_others(const Session& session) const {
  return wait_for_revocation(impl_->sessions.revoke_all_for_user(session.user(), &session));
}

}  // namespace sessiongate
