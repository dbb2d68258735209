#pragma once

#include <fcgiapp.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>

#include "lib/base/unique_fd.h"
#include "module/server/fastcgi/server_request.h"

namespace sessiongate {

class EventLoop;

// A web server's connection and its current request. Use it only on its event loop's thread, except
// for send_response().
class Connection final : public ServerRequest {
 public:
  using Clock = std::chrono::steady_clock;
  enum class State : std::uint8_t { kWaiting, kProcessing, kDraining, kClosed };

  Connection(UniqueFd socket, EventLoop& loop);
  ~Connection() { close(); }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // Reads a request if a complete one has arrived, and returns whether it did. Until then the bytes
  // stay in the kernel's buffer, so a slow client uses no memory in this process.
  [[nodiscard]] bool receive_request(std::span<char> scratch);
  void write_response(std::string_view text);
  void close();

  [[nodiscard]] State get_state() const { return state_; }
  [[nodiscard]] bool expects_request() const { return deadline_.has_value(); }
  [[nodiscard]] bool is_timed_out(Clock::time_point now) const;

  // Returns and clears whether the socket had an event during the request, and must be read again.
  [[nodiscard]] bool take_missed_event() { return std::exchange(missed_event_, false); }
  void mark_peer_closed() { peer_closed_ = true; }

  [[nodiscard]] bool is_authorizer() const override;
  [[nodiscard]] const char* const* get_params() const override { return request_.envp; }
  [[nodiscard]] std::string_view get_param(const char* name) const override;
  [[nodiscard]] std::string_view get_body() const override { return body_; }
  [[nodiscard]] bool is_body_too_large() const override { return body_too_large_; }
  void send_response(std::string text, std::chrono::milliseconds delay) override;

 private:
  bool parse_request(std::size_t body_size);
  void start_draining();
  void drain_input(std::span<char> scratch);

  EventLoop& loop_;
  FCGX_Request request_{};  // Owns the socket.
  State state_ = State::kWaiting;
  std::string body_;
  bool body_too_large_ = false;
  bool last_request_ = false;
  bool missed_event_ = false;
  bool peer_closed_ = false;
  unsigned fragment_count_ = 0;
  std::optional<Clock::time_point> deadline_;  // Unset while a keep-alive connection is idle.
};

}  // namespace sessiongate
