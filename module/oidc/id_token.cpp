#include "module/oidc/id_token.h"

#include <cjose/cjose.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <memory>

#include "lib/base/text.h"
#include "module/oidc/rejection.h"

namespace sessiongate::oidc {
namespace {

constexpr double kMaxClockSkewSeconds = 60;
constexpr std::size_t kMinRsaBits = 2048;
constexpr std::size_t kMaxSubjectLength = 255;

// Excludes "none", and the HMAC algorithms, for which an attacker could use a public key as the
// shared secret (algorithm confusion).
constexpr auto kAlgorithms = std::to_array<std::string_view>(
    {"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512"});

Json decode_segment(std::string_view part) { return parse_object(from_base64(part).value_or("")); }

bool key_matches_header(const Json& key, const Json& header) {
  const std::string algorithm = get_string(header, "alg");
  const auto is_absent_or_equal = [&](std::string_view name, std::string_view expected) {
    return !key.contains(name) || get_string(key, name) == expected;
  };
  return get_string(key, "kty") == (algorithm.starts_with("ES") ? "EC" : "RSA") &&
         is_absent_or_equal("use", "sig") && is_absent_or_equal("alg", algorithm) &&
         (!header.contains("kid") || is_absent_or_equal("kid", get_string(header, "kid")));
}

bool verify_signature(const Json& key, const std::string& token) {
  const std::string text = key.dump();
  const std::unique_ptr<cjose_jwk_t, decltype(&cjose_jwk_release)> jwk(
      cjose_jwk_import(text.data(), text.size(), nullptr), cjose_jwk_release);
  const std::unique_ptr<cjose_jws_t, decltype(&cjose_jws_release)> jws(
      cjose_jws_import(token.data(), token.size(), nullptr), cjose_jws_release);
  if (!jwk || !jws || !cjose_jws_verify(jws.get(), jwk.get(), nullptr)) return false;
  if (get_string(key, "kty") == "RSA" && cjose_jwk_get_keysize(jwk.get(), nullptr) < kMinRsaBits) {
    throw Rejection("the ID token's RSA key has under 2048 bits");
  }
  return true;
}

std::optional<double> get_timestamp(const Json& claims, std::string_view name) {
  const Json& value = get_member(claims, name);
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

void require_valid(bool condition, const std::string& message) {
  if (!condition) throw Rejection("the ID token " + message);
}

}  // namespace

std::optional<Json> get_verified_claims(const std::string& token, const Json& keys) {
  require_valid(std::ranges::count(token, '.') == 2, "is missing, encrypted or malformed");
  std::string_view parts = token;
  const Json header = decode_segment(take_until(parts, '.'));
  const std::string algorithm = get_string(header, "alg");
  require_valid(
      std::ranges::count(kAlgorithms, algorithm) == 1,
      fmt::format("has alg {:.16}; have the provider sign with RS256 or ES256", algorithm));
  require_valid(!header.contains("crit"), "needs an extension that is not supported");
  for (const Json& key : get_member(keys, "keys")) {
    if (key_matches_header(key, header) && verify_signature(key, token))
      return decode_segment(take_until(parts, '.'));
  }
  return std::nullopt;
}

void validate_claims(const Json& claims, const ProviderSettings& provider, std::string_view nonce) {
  const std::string issuer = get_string(claims, "iss");
  // Google may omit the scheme.
  require_valid(
      issuer == provider.issuer || (provider.is_google() && "https://" + issuer == provider.issuer),
      "has another issuer (iss)");
  const std::vector<std::string> audience = get_strings(claims, "aud");
  require_valid(std::ranges::count(audience, provider.client_id) > 0,
                "is for another client (aud)");
  if (audience.size() > 1 || claims.contains("azp")) {
    require_valid(get_string(claims, "azp") == provider.client_id,
                  "was issued to another client (azp)");
  }
  require_valid(equals_constant_time(get_string(claims, "nonce"), nonce),
                "belongs to another login (nonce)");
  const std::string subject = get_string(claims, "sub");
  require_valid(!subject.empty() && subject.size() <= kMaxSubjectLength, "names no subject (sub)");

  const auto now = static_cast<double>(std::time(nullptr));
  require_valid(get_timestamp(claims, "exp").value_or(0) > now - kMaxClockSkewSeconds,
                "has expired (exp); compare the clocks");
  const std::optional<double> issued_at = get_timestamp(claims, "iat");
  require_valid(issued_at && std::max(*issued_at, get_timestamp(claims, "nbf").value_or(0)) <=
                                 now + kMaxClockSkewSeconds,
                "is not valid yet (iat, nbf); compare the clocks");
}

std::optional<std::chrono::duration<double>> get_authentication_age(const Json& claims) {
  const std::optional<double> auth_time = get_timestamp(claims, "auth_time");
  if (!auth_time) return std::nullopt;
  return std::chrono::duration<double>(get_timestamp(claims, "iat").value_or(0) - *auth_time);
}

}  // namespace sessiongate::oidc
