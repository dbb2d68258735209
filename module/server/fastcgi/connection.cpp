#include "module/server/fastcgi/connection.h"

#include <fastcgi.h>
#include <sys/socket.h>

#include "module/base/log.h"
#include "module/server/fastcgi/event_loop.h"
#include "module/server/fastcgi/framing.h"

namespace sessiongate {
namespace {

constexpr std::chrono::seconds kReceiveTimeout{5};

// Bounded, because each fragment causes a rescan of the whole request.
constexpr unsigned kMaxFragments = 512;

// Enough to empty a socket's buffer. Data that arrives later triggers a new event.
constexpr unsigned kMaxReadsPerDrain = 64;

}  // namespace

Connection::Connection(UniqueFd socket, EventLoop& loop)
    : loop_(loop), deadline_(Clock::now() + kReceiveTimeout) {
  FCGX_InitRequest(&request_, -1, 0);
  // libfcgi documents these two fields as private, but has no other way to use an accepted socket.
  request_.ipcFd = socket.release();
  request_.keepConnection = 1;
  FCGX_Detach(&request_);  // Otherwise closing would block on the peer.
}

bool Connection::receive_request(std::span<char> scratch) {
  missed_event_ = state_ == State::kProcessing;
  if (state_ == State::kDraining) drain_input(scratch);
  if (state_ != State::kWaiting) return false;
  const ssize_t size = recv(request_.ipcFd, scratch.data(), scratch.size(), MSG_PEEK);
  if (size <= 0) {
    if (size == 0 || errno != EAGAIN) close();
    return false;
  }
  const Framing framing = measure_request({scratch.data(), static_cast<std::size_t>(size)});
  if (framing.state == Framing::kIncomplete && !peer_closed_ && ++fragment_count_ < kMaxFragments) {
    if (!deadline_) deadline_ = Clock::now() + kReceiveTimeout;
    return false;
  }
  body_too_large_ = framing.state == Framing::kBodyTooLarge;
  // libfcgi reads ahead and discards the bytes that follow a request.
  last_request_ = peer_closed_ || framing.size != static_cast<std::size_t>(size);
  if ((framing.state != Framing::kComplete && !body_too_large_) ||
      !parse_request(framing.body_size)) {
    log::warning("closed a connection: reason=broken_fastcgi");
    close();
    return false;
  }
  state_ = State::kProcessing;
  fragment_count_ = 0;
  deadline_.reset();
  return true;
}

bool Connection::parse_request(std::size_t body_size) {
  if (FCGX_Accept_r(&request_) < 0 || FCGX_GetError(request_.in) != 0) return false;
  if (is_authorizer() || body_too_large_) return true;
  // Reading one extra byte consumes the record that terminates the body.
  body_.resize(body_size + 1);
  const int bytes_read = FCGX_GetStr(body_.data(), static_cast<int>(body_.size()), request_.in);
  body_.pop_back();
  return bytes_read == static_cast<int>(body_size) && FCGX_GetError(request_.in) == 0;
}

void Connection::write_response(std::string_view text) {
  if (body_too_large_) request_.keepConnection = 1;
  FCGX_PutStr(text.data(), static_cast<int>(text.size()), request_.out);
  FCGX_Finish_r(&request_);  // Closes the socket after an error, or without keep-alive.
  std::string().swap(body_);
  state_ = State::kWaiting;
  if (request_.ipcFd >= 0 && body_too_large_) {
    start_draining();
  } else if (request_.ipcFd < 0 || last_request_) {
    close();
  }
}

// The web server is still sending the body. Closing now would fail its next write, and Apache would
// return 503 without reading the response.
void Connection::start_draining() {
  shutdown(request_.ipcFd, SHUT_WR);
  state_ = State::kDraining;
  deadline_ = Clock::now() + kReceiveTimeout;
  missed_event_ = true;
}

void Connection::drain_input(std::span<char> scratch) {
  for (unsigned read_count = 0; read_count < kMaxReadsPerDrain; ++read_count) {
    const ssize_t size = recv(request_.ipcFd, scratch.data(), scratch.size(), 0);
    if (size > 0) continue;
    if (size == 0 || errno != EAGAIN) close();
    return;
  }
}

void Connection::close() {
  if (std::exchange(state_, State::kClosed) != State::kClosed) FCGX_Free(&request_, 1);
}

bool Connection::is_timed_out(Clock::time_point now) const { return deadline_ && *deadline_ < now; }

bool Connection::is_authorizer() const { return request_.role == FCGI_AUTHORIZER; }

std::string_view Connection::get_param(const char* name) const {
  const char* value = FCGX_GetParam(name, request_.envp);
  return value == nullptr ? "" : value;
}

void Connection::send_response(std::string text, std::chrono::milliseconds delay) {
  loop_.deliver_response(*this, std::move(text), delay);
}

}  // namespace sessiongate
