#pragma once

#include <fcgiapp.h>

#include <cstring>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "sessiongate/guard.h"
#include "sessiongate/web.h"

// The Guard adapter for libfcgi. It is header-only, so only a program that includes it links
// libfcgi. Each function takes a request that FCGX_Accept_r has returned.
namespace sessiongate::fcgi {

// The result is valid until `call` is finished.
[[nodiscard]] inline Request request_of(const FCGX_Request& call) {
  return request_from_cgi(call.envp);
}

// Writes the status, headers and body of `response`.
inline void send(FCGX_Request& call, const Response& response) {
  const std::string text = cgi_text(response);
  FCGX_PutStr(text.data(), static_cast<int>(text.size()), call.out);
}

// Writes the Cache-Control header of a response to a logged-in user: "private", and for a page or
// a script's data also "no-store". Call it before the end of the headers.
inline void write_cache_control(FCGX_Request& call) {
  const auto header_contains = [&call](const char* variable, const char* text) {
    const char* value = FCGX_GetParam(variable, call.envp);
    return value != nullptr && std::strstr(value, text) != nullptr;
  };
  const bool no_store = header_contains("HTTP_ACCEPT", "text/html") ||
                        header_contains("HTTP_ACCEPT", "json") ||
                        header_contains("HTTP_SEC_FETCH_DEST", "empty");
  FCGX_PutS(no_store ? "Cache-Control: private, no-store\r\n" : "Cache-Control: private\r\n",
            call.out);
}

// Calls write_cache_control() and handler(const Session&) if Guard::check allows the request.
// Otherwise sends the denial response, and returns the Denial for logging.
template <typename Handler>
std::optional<Denial> protect(const Guard& guard, FCGX_Request& call, Handler&& handler) {
  const auto decision = guard.check(request_of(call));
  if (const auto* denial = std::get_if<Denial>(&decision)) {
    send(call, denial->response);
    return *denial;
  }
  write_cache_control(call);
  std::forward<Handler>(handler)(std::get<Session>(decision));
  return std::nullopt;
}

// Like protect(), but uses Guard::check_public. Calls handler(const Session*), with null for an
// anonymous client.
template <typename Handler>
std::optional<Denial> protect_public(const Guard& guard, FCGX_Request& call, Handler&& handler) {
  const auto decision = guard.check_public(request_of(call));
  if (const auto* denial = std::get_if<Denial>(&decision)) {
    send(call, denial->response);
    return *denial;
  }
  if (std::holds_alternative<Session>(decision)) write_cache_control(call);
  std::forward<Handler>(handler)(std::get_if<Session>(&decision));
  return std::nullopt;
}

}  // namespace sessiongate::fcgi
