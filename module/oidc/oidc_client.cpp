#include "module/oidc/oidc_client.h"

#include <fmt/core.h>
#include <sodium.h>

#include <algorithm>
#include <mutex>
#include <semaphore>

#include "lib/base/text.h"
#include "lib/http/url.h"
#include "module/base/encode_form.h"
#include "module/clients/source_error.h"
#include "module/oidc/allow_list.h"
#include "module/oidc/claims.h"
#include "module/oidc/groups.h"
#include "module/oidc/http_client.h"
#include "module/oidc/id_token.h"
#include "module/oidc/rejection.h"

namespace sessiongate::oidc {
namespace {

using Clock = std::chrono::steady_clock;

// Also bounds how long a key that the provider has withdrawn is still accepted.
constexpr std::chrono::minutes kDocumentTtl{10};
constexpr std::chrono::minutes kMaxAuthenticationAge{5};
// Well below the size of the providers' thread pool, so that a hung provider leaves threads for the
// other providers.
constexpr std::ptrdiff_t kMaxConcurrentRequests = 16;

// Caches the last successfully fetched version of a provider's document for kDocumentTtl.
class CachedDocument {
 public:
  template <typename Fetch>
  std::shared_ptr<const Json> get_or_fetch(Fetch fetch) {
    {
      const std::scoped_lock lock(mutex_);
      if (Clock::now() < expires_at_) return document_;
    }
    return refresh(fetch);
  }

  template <typename Fetch>
  std::shared_ptr<const Json> refresh(Fetch fetch) {
    auto fetched = std::make_shared<const Json>(fetch());
    const std::scoped_lock lock(mutex_);
    expires_at_ = Clock::now() + kDocumentTtl;
    document_ = fetched;
    return fetched;
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<const Json> document_;
  Clock::time_point expires_at_;
};

std::string compute_code_challenge(std::string_view verifier) {
  std::string hash(crypto_hash_sha256_BYTES, '\0');
  crypto_hash_sha256(reinterpret_cast<unsigned char*>(hash.data()),
                     reinterpret_cast<const unsigned char*>(verifier.data()), verifier.size());
  return to_base64(hash);
}

}  // namespace

struct OidcClient::Impl {
  explicit Impl(ProviderSettings provider_settings) : settings(std::move(provider_settings)) {}

  HttpResponse send_with_concurrency_limit(const HttpRequest& request) {
    if (!request_slots.try_acquire())
      throw SourceDown("too many logins wait for " + settings.issuer);
    const auto release_slot = [](auto* semaphore) { semaphore->release(); };
    const std::unique_ptr<decltype(request_slots), decltype(release_slot)> slot(&request_slots);
    return send_request(settings, request);
  }

  Json fetch_json(const std::string& url) {
    const HttpResponse response = send_with_concurrency_limit({url});
    Json document = parse_object(response.body);
    if (response.status == 200 && !document.empty()) return document;
    throw SourceDown(fmt::format("{}: responds with status {}, and not the JSON object expected",
                                 url, response.status));
  }

  Json fetch_metadata() {
    std::string_view base = settings.issuer;
    if (base.ends_with('/')) base.remove_suffix(1);
    Json metadata = fetch_json(fmt::format("{}/.well-known/openid-configuration", base));
    if (const std::string issuer = get_string(metadata, "issuer"); issuer != settings.issuer) {
      throw SourceDown(fmt::format("{} reports the issuer {:?}; issuer must be exactly that",
                                   settings.issuer, issuer.substr(0, 256)));
    }
    return metadata;
  }

  std::shared_ptr<const Json> get_metadata() {
    return cached_metadata.get_or_fetch([&] { return fetch_metadata(); });
  }

  std::string get_endpoint(std::string_view name) {
    std::string text = get_string(*get_metadata(), name);
    const std::optional<Url> url = Url::parse(text);
    const bool private_without_tls = is_loopback_url(text) && is_loopback_url(settings.issuer);
    if (url && (url->scheme == "https" || private_without_tls)) return encode_unsafe_bytes(text);
    throw SourceDown(fmt::format("{} names no https:// address as its {}", settings.issuer, name));
  }

  Json fetch_keys() { return fetch_json(get_endpoint("jwks_uri")); }

  Json request_tokens(const AuthorizationFlow& flow, std::string_view code) {
    std::vector<Form::Field> fields = {{"grant_type", "authorization_code"},
                                       {"code", std::string(code)},
                                       {"redirect_uri", flow.redirect_uri},
                                       {"code_verifier", flow.code_verifier}};
    HttpRequest request{get_endpoint("token_endpoint")};
    const auto methods = get_strings(*get_metadata(), "token_endpoint_auth_methods_supported");
    const bool supports_basic_auth =
        methods.empty() || std::ranges::count(methods, "client_secret_basic") > 0;
    if (settings.client_secret && supports_basic_auth) {
      const std::string pair =
          percent_encode(settings.client_id) + ':' + percent_encode(*settings.client_secret);
      request.authorization = "Basic " + to_base64(pair, Base64::kPadded);
    } else {
      fields.emplace_back("client_id", settings.client_id);
      if (settings.client_secret) fields.emplace_back("client_secret", *settings.client_secret);
    }
    request.form = encode_form(fields);
    const HttpResponse response = send_with_concurrency_limit(request);
    Json tokens = parse_object(response.body);
    if (response.status == 200) return tokens;
    // Omits error_description, which may contain the code or the client secret.
    throw Rejection(fmt::format("the token endpoint responds with status {}, error {:.64}",
                                response.status, get_string(tokens, "error")));
  }

  Json verify_id_token(const std::string& id_token) {
    const auto fetch_provider_keys = [&] { return fetch_keys(); };
    std::optional<Json> claims =
        get_verified_claims(id_token, *cached_keys.get_or_fetch(fetch_provider_keys));
    // The provider may have rotated its keys. ID tokens come only from the provider, so a client
    // cannot force this refresh.
    if (!claims) claims = get_verified_claims(id_token, *cached_keys.refresh(fetch_provider_keys));
    if (!claims) throw Rejection("the ID token is not signed by any of the provider's keys");
    return std::move(*claims);
  }

  Json fetch_userinfo(const std::string& access_token) {
    if (access_token.empty() || !is_printable_utf8(access_token)) {
      throw Rejection("the access token is missing or malformed");
    }
    const HttpResponse response =
        send_with_concurrency_limit({get_endpoint("userinfo_endpoint"), "Bearer " + access_token});
    if (response.status == 200) return parse_object(response.body);
    throw Rejection(fmt::format(
        "the userinfo endpoint responds with status {}; set userinfo = false to do without",
        response.status));
  }

  const ProviderSettings settings;
  std::counting_semaphore<kMaxConcurrentRequests> request_slots{kMaxConcurrentRequests};
  CachedDocument cached_metadata;
  CachedDocument cached_keys;
};

OidcClient::OidcClient(ProviderSettings settings)
    : impl_(std::make_unique<Impl>(std::move(settings))) {}

OidcClient::~OidcClient() = default;

const ProviderSettings& OidcClient::get_settings() const { return impl_->settings; }

std::string OidcClient::build_authorization_url(const AuthorizationFlow& flow,
                                                std::string_view state) {
  // With any max_age, even a year, the ID token must contain auth_time.
  std::vector<Form::Field> fields = {{"response_type", "code"},
                                     {"client_id", get_settings().client_id},
                                     {"redirect_uri", flow.redirect_uri},
                                     {"scope", join(get_settings().scopes, " ")},
                                     {"state", std::string(state)},
                                     {"nonce", flow.nonce},
                                     {"code_challenge", compute_code_challenge(flow.code_verifier)},
                                     {"code_challenge_method", "S256"},
                                     {"max_age", flow.forces_login ? "60" : "31536000"}};
  if (flow.forces_login) fields.emplace_back("prompt", "login");
  const std::string url = impl_->get_endpoint("authorization_endpoint");
  return url + (url.find('?') == std::string::npos ? '?' : '&') + encode_form(fields);
}

AuthenticationResult OidcClient::redeem_code(const AuthorizationFlow& flow, std::string_view code) {
  const Json tokens = impl_->request_tokens(flow, code);
  Json claims = impl_->verify_id_token(get_string(tokens, "id_token"));
  validate_claims(claims, get_settings(), flow.nonce);

  const std::vector<std::string> methods = get_strings(claims, "amr");
  const auto age = get_authentication_age(claims);
  AuthenticationResult authentication{
      .identity = {},
      .subject = get_string(claims, "sub"),
      .second_factor = std::ranges::find_first_of(
                           methods, get_settings().claims.second_factor_amr) != methods.end(),
      .is_recent =
          age ? *age <= kMaxAuthenticationAge : flow.forces_login && get_settings().trusts_prompt};
  Json userinfo;
  if (get_settings().requests_userinfo && impl_->get_metadata()->contains("userinfo_endpoint")) {
    userinfo = impl_->fetch_userinfo(get_string(tokens, "access_token"));
    add_userinfo(claims, userinfo);
  }
  authentication.identity = make_identity(claims, get_settings());
  add_groups(authentication.identity, claims, userinfo, get_settings().claims);
  authentication.hosted_domain = get_string(claims, "hd");
  return authentication;
}

bool OidcClient::is_user_allowed(const AuthenticationResult& authentication) const {
  return is_allowed(get_settings(), authentication.identity, authentication.hosted_domain);
}

std::optional<std::string> OidcClient::validate_endpoints() {
  try {
    impl_->get_endpoint("authorization_endpoint");
    impl_->get_endpoint("token_endpoint");
    impl_->fetch_keys();
    return std::nullopt;
  } catch (const SourceDown& outage) {
    return fmt::format("oidc.{}: {}", get_settings().name, outage.what());
  }
}

OidcClients read_providers(const ConfigTable& providers) {
  OidcClients clients;
  for (const std::string& name : providers.get_keys()) {
    clients.push_back(std::make_shared<OidcClient>(ProviderSettings::read(providers, name)));
  }
  return clients;
}

}  // namespace sessiongate::oidc
