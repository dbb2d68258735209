#include "tests/support/web_app.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <sys/eventfd.h>

#include <csignal>
#include <map>

namespace sessiongate::test {
namespace {

Message to_message(evhttp_request* request) {
  static const std::map<evhttp_cmd_type, std::string> kMethods{
      {EVHTTP_REQ_GET, "GET"},      {EVHTTP_REQ_POST, "POST"},   {EVHTTP_REQ_HEAD, "HEAD"},
      {EVHTTP_REQ_PUT, "PUT"},      {EVHTTP_REQ_PATCH, "PATCH"}, {EVHTTP_REQ_OPTIONS, "OPTIONS"},
      {EVHTTP_REQ_DELETE, "DELETE"}};
  Message message{.headers = {{"Request-Method", kMethods.at(evhttp_request_get_command(request))},
                              {"Request-Uri", evhttp_request_get_uri(request)}}};
  for (const evkeyval* field = evhttp_request_get_input_headers(request)->tqh_first;
       field != nullptr; field = field->next.tqe_next) {
    message.headers.emplace_back(field->key, field->value);
  }
  evbuffer* body = evhttp_request_get_input_buffer(request);
  message.body.resize(evbuffer_get_length(body));
  evbuffer_remove(body, message.body.data(), message.body.size());
  return message;
}

}  // namespace

Response WebApp::echo_request(const Message& request) {
  Response response;
  response.status = 200;
  response.headers = {{"Content-Type", "text/plain; charset=utf-8"}};
  for (const auto& [name, value] : request.headers) response.body += name + ": " + value + "\n";
  response.body += "\n" + request.body;
  return response;
}

WebApp::WebApp(Handler handler)
    : handler_(std::move(handler)),
      stop_signal_(check_syscall(eventfd(0, EFD_CLOEXEC), "eventfd")),
      loop_(event_base_new(), event_base_free),
      server_(evhttp_new(loop_.get()), evhttp_free) {
  check_syscall(evhttp_bind_socket(server_.get(), "127.0.0.1", static_cast<ev_uint16_t>(port_)),
                "bind");
  evhttp_set_allowed_methods(server_.get(), EVHTTP_REQ_GET | EVHTTP_REQ_POST | EVHTTP_REQ_HEAD |
                                                EVHTTP_REQ_PUT | EVHTTP_REQ_PATCH |
                                                EVHTTP_REQ_OPTIONS | EVHTTP_REQ_DELETE);
  const auto on_request = [](evhttp_request* request, void* app) {
    static_cast<WebApp*>(app)->handle_request(request);
  };
  evhttp_set_gencb(server_.get(), on_request, this);
  const auto on_stop = [](int /*fd*/, short /*events*/, void* loop) {
    event_base_loopbreak(static_cast<event_base*>(loop));
  };
  event_base_once(loop_.get(), stop_signal_.get(), EV_READ, on_stop, loop_.get(), nullptr);

  thread_ = std::thread([this] {
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    event_base_dispatch(loop_.get());
  });
}

WebApp::~WebApp() {
  eventfd_write(stop_signal_.get(), 1);
  thread_.join();
}

void WebApp::handle_request(evhttp_request* request) {
  ++request_count_;
  const Response response = handler_(to_message(request));
  for (const auto& [name, value] : response.headers) {
    evhttp_add_header(evhttp_request_get_output_headers(request), name.c_str(), value.c_str());
  }
  if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD) {
    evbuffer_add(evhttp_request_get_output_buffer(request), response.body.data(),
                 response.body.size());
  }
  evhttp_send_reply(request, response.status, nullptr, nullptr);
}

}  // namespace sessiongate::test
