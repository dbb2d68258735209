#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <vector>

#include "module/server/fastcgi/connection.h"

namespace sessiongate {

// One thread that serves many connections. Its public methods are thread-safe.
class EventLoop {
 public:
  // `listeners` must stay open until destruction. Connections beyond `max_connections` are closed.
  EventLoop(const std::vector<int>& listeners, std::unique_ptr<ServerRequestHandler> handler,
            std::size_t max_connections = 20'000);

  // Stops accepting connections, and returns when every request has a response.
  ~EventLoop();

  // Sets the loops to which accepted connections are assigned round-robin. Call before start().
  void set_peers(std::vector<EventLoop*> loops) { peers_ = std::move(loops); }
  void start();

  void deliver_response(Connection& connection, std::string text, std::chrono::milliseconds delay);

 private:
  friend class ResponseBatch;
  using Clock = Connection::Clock;
  struct PendingResponse {
    Connection* connection;
    std::string text;
  };
  using TimedResponses = std::vector<std::pair<Clock::time_point, PendingResponse>>;
  struct PendingEvents {
    std::vector<UniqueFd> sockets;
    TimedResponses responses;
  };

  void run();
  bool can_stop(Clock::time_point now);
  void watch_listeners(bool enable);
  void accept_connections();
  void add_connection(UniqueFd socket);
  void process_pending_events();
  void serve_connection(Connection& connection);
  void write_response(const PendingResponse& response);
  void run_maintenance(Clock::time_point now);
  template <typename Change>
  void post_event(Change change);

  // Set while this thread has a ResponseBatch.
  static thread_local std::optional<std::map<EventLoop*, TimedResponses>> batched_responses_;

  std::vector<int> listeners_;
  std::unique_ptr<ServerRequestHandler> handler_;
  std::size_t max_connections_;
  std::vector<EventLoop*> peers_ = {this};
  UniqueFd epoll_;
  UniqueFd wakeup_fd_;

  std::mutex pending_mutex_;
  PendingEvents pending_;
  std::atomic<bool> stopping_ = false;

  std::unordered_map<Connection*, std::unique_ptr<Connection>> connections_;
  std::vector<Connection*> closed_;  // Freed between iterations, when no event refers to them.
  std::multimap<Clock::time_point, PendingResponse> delayed_;
  std::vector<char> scratch_;
  std::size_t active_request_count_ = 0;
  std::size_t accepted_count_ = 0;
  bool accepting_ = false;
  std::optional<Clock::time_point> stop_deadline_;
  std::jthread thread_;
};

}  // namespace sessiongate
