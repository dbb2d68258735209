// A threaded cpp-httplib server behind a reverse proxy, under the rules of [app.shop].
//
//   http_server CONFIG PORT

#include <httplib.h>
#include <sessiongate/sessiongate.h>

#include <cstdio>
#include <string>
#include <variant>

namespace sg = sessiongate;

namespace {

constexpr const char* kText = "text/plain; charset=utf-8";

using Handler = std::function<void(const sg::Session&, httplib::Response&)>;

// The result points into `in`.
sg::Request request_of(const httplib::Request& in) {
  sg::Request request{in.method, in.target};
  for (const auto& [name, value] : in.headers) {
    sg::set_header(request, name, value);
    // This can be trusted only because the proxy sets it, and only the proxy can reach the port.
    if (name == "X-Real-IP") request.address = value;
  }
  return request;
}

httplib::Server::Handler guarded(const sg::Guard& guard, const Handler& handler) {
  return [guard, handler](const httplib::Request& in, httplib::Response& out) {
    const auto decision = guard.check(request_of(in));
    if (const auto* denial = std::get_if<sg::Denial>(&decision)) {
      out.status = denial->response.status;
      out.headers.insert(denial->response.headers.begin(), denial->response.headers.end());
      out.body = denial->response.body;
      return;
    }
    out.set_header("Cache-Control", "no-store");
    handler(std::get<sg::Session>(decision), out);
  };
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: http_server CONFIG PORT");
  const auto store = sg::Store::open(argv[1]);
  const auto guard = sg::Guard::for_app(store, "shop");

  httplib::Server server;
  server.Get("/api/me", guarded(guard, [](const sg::Session& session, httplib::Response& out) {
               out.set_content(std::string(session.user()), kText);
             }));
  server.Get("/api/sessions", guarded(guard, [&](const sg::Session& mine, httplib::Response& out) {
               const auto outcome = store.list(mine.user());
               const auto* sessions = std::get_if<std::vector<sg::Session>>(&outcome);
               if (sessions == nullptr) {
                 out.status = 503;
                 return;
               }
               std::string ids;
               for (const sg::Session& session : *sessions) ids += session.id() + '\n';
               out.set_content(ids, kText);
             }));
  if (!server.listen("127.0.0.1", std::stoi(argv[2]))) throw std::runtime_error("cannot listen");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
