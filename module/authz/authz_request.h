#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "lib/authz/method_override.h"
#include "module/config/app.h"
#include "module/server/fastcgi/server_request.h"
#include "sessiongate/http.h"
#include "sessiongate/session.h"

namespace sessiongate {

enum class Frontend : std::uint8_t { kNginx, kApacheModule, kStockApache };

struct ThreadPools;

// An authorization request from a web server: whether `request` may access the app `app_name`.
struct AuthzRequest {
  ServerRequest* server_request = nullptr;
  Frontend frontend = Frontend::kNginx;
  std::string_view app_name = {};
  std::string_view web_server_secret = {};
  Request request = {};
  OverrideHeaders override_headers = {};
  const App* app = nullptr;
  ThreadPools* pools = nullptr;
  std::chrono::steady_clock::time_point start_time = std::chrono::steady_clock::now();
};

// The identity and headers that the app receives with an allowed request.
struct AllowedRequest {
  const App& app;
  const Session* session;  // Null for an anonymous client.
  std::string groups = {};
  std::string assertion = {};
  std::string cookie = {};
  std::string authorization = {};
  std::chrono::milliseconds cache_ttl{0};
};

}  // namespace sessiongate
