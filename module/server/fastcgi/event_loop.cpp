#include "module/server/fastcgi/event_loop.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "module/base/log.h"
#include "module/base/start_thread.h"
#include "module/observability/metrics.h"
#include "module/server/fastcgi/framing.h"

namespace sessiongate {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kMaintenanceInterval{250};
constexpr milliseconds kShutdownGracePeriod{1000};

thread_local const EventLoop* running_loop = nullptr;

int add_to_epoll(int epoll, int descriptor, std::uint32_t events, void* user_data) {
  epoll_event event{.events = events, .data = {.ptr = user_data}};
  return epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &event);
}

}  // namespace

EventLoop::EventLoop(const std::vector<int>& listeners,
                     std::unique_ptr<ServerRequestHandler> handler, std::size_t max_connections)
    : listeners_(listeners),
      handler_(std::move(handler)),
      max_connections_(max_connections),
      epoll_(check_syscall(epoll_create1(EPOLL_CLOEXEC), "cannot create an epoll")),
      wakeup_fd_(check_syscall(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "cannot create an eventfd")),
      scratch_(kMaxRequestBytes) {
  check_syscall(add_to_epoll(epoll_.get(), wakeup_fd_.get(), EPOLLIN | EPOLLET, &wakeup_fd_),
                "cannot poll");
}

EventLoop::~EventLoop() {
  post_event([this](PendingEvents&) { stopping_ = true; });
  if (thread_.joinable()) thread_.join();
  const std::scoped_lock wait_for_last_post(pending_mutex_);
}

void EventLoop::start() {
  thread_ = start_thread("an event loop", [this] { run(); });
}

template <typename Change>
void EventLoop::post_event(Change change) {
  const std::scoped_lock lock(pending_mutex_);
  const bool is_signaled = !pending_.sockets.empty() || !pending_.responses.empty();
  change(pending_);
  if (!is_signaled) eventfd_write(wakeup_fd_.get(), 1);
}

void EventLoop::deliver_response(Connection& connection, std::string text, milliseconds delay) {
  PendingResponse response{&connection, std::move(text)};
  if (running_loop == this && delay <= milliseconds(0)) {
    write_response(response);
    return;
  }
  const Clock::time_point send_time = Clock::now() + delay;
  if (batched_responses_) {
    (*batched_responses_)[this].emplace_back(send_time, std::move(response));
  } else {
    post_event([&](PendingEvents& pending) {
      pending.responses.emplace_back(send_time, std::move(response));
    });
  }
}

thread_local decltype(EventLoop::batched_responses_) EventLoop::batched_responses_;

ResponseBatch::ResponseBatch() { EventLoop::batched_responses_.emplace(); }

ResponseBatch::~ResponseBatch() {
  auto batched = std::exchange(EventLoop::batched_responses_, std::nullopt);
  if (!batched) return;
  for (auto& entry : *batched) {
    entry.first->post_event([&](auto& pending) {
      std::ranges::move(entry.second, std::back_inserter(pending.responses));
    });
  }
}

void EventLoop::run() {
  running_loop = this;
  watch_listeners(true);
  std::array<epoll_event, 256> events{};
  Clock::time_point now = Clock::now();
  Clock::time_point next_maintenance = now;
  while (!can_stop(now)) {
    const auto wakeup_time =
        delayed_.empty() ? next_maintenance : std::min(next_maintenance, delayed_.begin()->first);
    const auto timeout =
        std::max(milliseconds(0), std::chrono::ceil<milliseconds>(wakeup_time - now));
    const int count =
        epoll_wait(epoll_.get(), events.data(), events.size(), static_cast<int>(timeout.count()));
    for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
      if (event.data.ptr == &wakeup_fd_) {
        process_pending_events();
      } else if (event.data.ptr == &listeners_) {
        accept_connections();
      } else {
        auto& connection = *static_cast<Connection*>(event.data.ptr);
        if ((event.events & EPOLLRDHUP) != 0) connection.mark_peer_closed();
        serve_connection(connection);
      }
    }
    now = Clock::now();
    while (!delayed_.empty() && delayed_.begin()->first <= now) {
      write_response(delayed_.extract(delayed_.begin()).mapped());
    }
    handler_->finish_iteration();
    if (now >= next_maintenance || stopping_) {
      run_maintenance(now);
      next_maintenance = now + kMaintenanceInterval;
    }
    for (Connection* connection : closed_) connections_.erase(connection);
    closed_.clear();
  }
}

// A web server retries if a keep-alive connection is closed, but not if a new connection is. So a
// request in transit gets kShutdownGracePeriod to arrive.
bool EventLoop::can_stop(Clock::time_point now) {
  if (!stopping_) return false;
  const Clock::time_point deadline = stop_deadline_.value_or(now + kShutdownGracePeriod);
  if (!stop_deadline_) {
    stop_deadline_ = deadline;
    process_pending_events();
    handler_->finish_iteration();
  }
  return active_request_count_ == 0 &&
         (now > deadline || std::ranges::none_of(connections_, [](const auto& entry) {
            return entry.second->expects_request();
          }));
}

void EventLoop::watch_listeners(bool enable) {
  if (std::exchange(accepting_, enable) == enable) return;
  for (const int listener : listeners_) {
    if (enable) {
      add_to_epoll(epoll_.get(), listener, EPOLLIN, &listeners_);
    } else {
      epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, listener, nullptr);
    }
  }
}

void EventLoop::accept_connections() {
  for (const int listener : listeners_) {
    for (int burst = 0; burst < 64; ++burst) {
      UniqueFd socket(accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (socket.get() < 0) {
        if (errno == EAGAIN || errno == ECONNABORTED) break;
        log::error("cannot accept a connection: {}", std::generic_category().message(errno));
        watch_listeners(false);  // Until run_maintenance(), to avoid a busy loop.
        return;
      }
      metrics::count_connection();
      EventLoop& peer = *peers_[accepted_count_++ % peers_.size()];
      if (&peer == this) {
        add_connection(std::move(socket));
      } else {
        peer.post_event(
            [&](PendingEvents& pending) { pending.sockets.push_back(std::move(socket)); });
      }
    }
  }
}

void EventLoop::add_connection(UniqueFd socket) {
  if (connections_.size() >= max_connections_) {
    log::warning("closed a connection: reason=too_many_connections");
    return;
  }
  const int descriptor = socket.get();
  auto connection = std::make_unique<Connection>(std::move(socket), *this);
  Connection* const key = connection.get();
  if (add_to_epoll(epoll_.get(), descriptor, EPOLLIN | EPOLLRDHUP | EPOLLET, key) < 0) {
    log::error("closed a connection: reason=epoll_failed {}",
               std::generic_category().message(errno));
    return;
  }
  connections_.emplace(key, std::move(connection));
  serve_connection(*key);
}

void EventLoop::process_pending_events() {
  PendingEvents pending;
  {
    const std::scoped_lock lock(pending_mutex_);
    std::swap(pending, pending_);
  }
  for (UniqueFd& socket : pending.sockets) add_connection(std::move(socket));
  const Clock::time_point now = Clock::now();
  for (auto& [send_time, response] : pending.responses) {
    if (send_time <= now) {
      write_response(response);
    } else {
      delayed_.emplace(send_time, std::move(response));
    }
  }
}

void EventLoop::serve_connection(Connection& connection) {
  if (connection.receive_request(scratch_)) {
    ++active_request_count_;
    try {
      handler_->handle_request(connection);
    } catch (const std::exception& error) {
      log::error("closed a connection: reason=internal_error {}", error.what());
      --active_request_count_;
      connection.close();
    }
  }
  if (connection.get_state() == Connection::State::kClosed) closed_.push_back(&connection);
}

void EventLoop::write_response(const PendingResponse& response) {
  Connection& connection = *response.connection;
  connection.write_response(response.text);
  --active_request_count_;
  // Otherwise a busy web server would delay the shutdown indefinitely.
  if (stopping_ && connection.get_state() == Connection::State::kWaiting) connection.close();
  if (connection.get_state() == Connection::State::kClosed) {
    closed_.push_back(&connection);
  } else if (connection.take_missed_event()) {
    serve_connection(connection);
  }
}

void EventLoop::run_maintenance(Clock::time_point now) {
  watch_listeners(!stopping_);
  for (const auto& [key, connection] : connections_) {
    if (connection->is_timed_out(now)) closed_.push_back(key);
  }
}

}  // namespace sessiongate
