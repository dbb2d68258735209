#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace sessiongate {

// One FastCGI request. It and the string views that it returns are valid until send_response(),
// which must be called exactly once.
class ServerRequest {
 public:
  [[nodiscard]] virtual bool is_authorizer() const = 0;

  // Returns a null-terminated array of "NAME=value" strings.
  [[nodiscard]] virtual const char* const* get_params() const = 0;
  [[nodiscard]] virtual std::string_view get_param(const char* name) const = 0;

  [[nodiscard]] virtual std::string_view get_body() const = 0;
  [[nodiscard]] virtual bool is_body_too_large() const = 0;

  // Callable from any thread. `delay` uses a timer and blocks no thread.
  virtual void send_response(std::string text, std::chrono::milliseconds delay) = 0;

 protected:
  ~ServerRequest() = default;
};

// Buffers the responses that the current thread sends during its lifetime. The destructor delivers
// them with one wakeup per event loop.
class ResponseBatch {
 public:
  ResponseBatch();
  ~ResponseBatch();
  ResponseBatch(const ResponseBatch&) = delete;
  ResponseBatch& operator=(const ResponseBatch&) = delete;
};

// Handles the requests of one event loop on that loop's thread, so it must never block.
class ServerRequestHandler {
 public:
  virtual ~ServerRequestHandler() = default;

  // If this throws, the request's connection is closed.
  virtual void handle_request(ServerRequest& server_request) = 0;

  // Called after handle_request() has run for all requests of one event loop iteration.
  virtual void finish_iteration() = 0;
};

}  // namespace sessiongate
