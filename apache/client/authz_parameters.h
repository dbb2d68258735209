#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace sessiongate::apache {

struct ParameterSpec {
  std::string_view name;
  const char* header = nullptr;  // The request header that supplies the value, if any.
};

// The FastCGI parameters of an authorization request.
inline constexpr auto kParameterSpecs = std::to_array<ParameterSpec>({
    {"SG_APP"},
    {"HTTP_COOKIE", "Cookie"},
    {"HTTP_AUTHORIZATION", "Authorization"},
    {"REQUEST_SCHEME"},
    {"REQUEST_METHOD"},
    {"REQUEST_URI"},
    {"REMOTE_ADDR"},
    {"SG_SECRET"},
    {"HTTP_HOST", "Host"},
    {"HTTP_ACCEPT", "Accept"},
    {"HTTP_USER_AGENT", "User-Agent"},
    {"HTTP_ORIGIN", "Origin"},
    {"HTTP_REFERER", "Referer"},
    {"HTTP_SEC_FETCH_SITE", "Sec-Fetch-Site"},
    {"HTTP_ACCESS_CONTROL_REQUEST_METHOD", "Access-Control-Request-Method"},
    {"HTTP_X_FORWARDED_PROTO", "X-Forwarded-Proto"},
    {"HTTP_FORWARDED", "Forwarded"},
    {"HTTP_X_HTTP_METHOD_OVERRIDE", "X-HTTP-Method-Override"},
    {"HTTP_X_HTTP_METHOD", "X-HTTP-Method"},
    {"HTTP_X_METHOD_OVERRIDE", "X-Method-Override"},
});

// Indexes into kParameterSpecs.
enum ParameterIndex : unsigned char {
  kApp,
  kCookie,
  kAuthorization,
  kScheme,
  kMethod,
  kUri,
  kAddress,
  kSecret
};

// One value for each element of kParameterSpecs.
using AuthzParameters = std::array<std::string_view, kParameterSpecs.size()>;

}  // namespace sessiongate::apache
