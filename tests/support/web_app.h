#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "tests/support/message.h"
#include "tests/support/network.h"

struct event_base;
struct evhttp;
struct evhttp_request;

namespace sessiongate::test {

// An HTTP server on a thread of the test process, used as a web server's upstream.
class WebApp {
 public:
  // A request also has the headers "Request-Method" and "Request-Uri". Runs on the app's thread.
  using Handler = std::function<Response(const Message& request)>;

  // Responds with 200 and the whole request as the body. Read it with Response::parse_echo().
  static Response echo_request(const Message& request);

  explicit WebApp(Handler handler = echo_request);
  ~WebApp();
  WebApp(const WebApp&) = delete;
  WebApp& operator=(const WebApp&) = delete;

  // "http://127.0.0.1:PORT"
  [[nodiscard]] std::string get_url() const { return "http://" + make_loopback_address(port_); }
  // Returns the number of requests received.
  [[nodiscard]] int get_request_count() const { return request_count_; }

 private:
  void handle_request(evhttp_request* request);

  Handler handler_;
  int port_ = allocate_port();
  std::atomic<int> request_count_ = 0;
  UniqueFd stop_signal_;
  std::unique_ptr<event_base, void (*)(event_base*)> loop_;
  std::unique_ptr<evhttp, void (*)(evhttp*)> server_;
  std::thread thread_;
};

}  // namespace sessiongate::test
