#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tests/support/message.h"
#include "tests/support/network.h"

// The client side of FastCGI, one record at a time, so that a test can also send malformed
// requests.
namespace sessiongate::test::fastcgi {

enum class Role : std::uint8_t { kResponder = 1, kAuthorizer = 2 };
enum class Type : std::uint8_t { kBegin = 1, kEnd = 3, kParams = 4, kStdin = 5, kStdout = 6 };

[[nodiscard]] std::string encode_record(Type type, std::string_view content);
// Sets FCGI_KEEP_CONN.
[[nodiscard]] std::string encode_begin_request(Role role);
[[nodiscard]] std::string encode_pairs(const Fields& parameters);
[[nodiscard]] std::string encode_request(const Fields& parameters, std::string_view body = {},
                                         Role role = Role::kResponder);

// The status is 0 if the connection closed before a complete response with a Status header arrived.
[[nodiscard]] Response read_response(Connection& connection);

// Returns the parameters of nginx's authorization request for a GET.
[[nodiscard]] Fields make_authz_parameters(const std::string& app, const std::string& cookie);
// Returns the parameters that nginx sends for a same-origin form POST.
[[nodiscard]] Fields make_post_parameters(const std::string& page, const std::string& cookie);

}  // namespace sessiongate::test::fastcgi
