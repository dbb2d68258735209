// A libfcgi handler that keeps a shopping cart in the session, under the rules of [app.shop].
//
//   cart CONFIG SOCKET
//
// GET /cart/ lists the cart. POST /cart/?item=pear&count=3 changes it; a count of 0 removes.

#include <sessiongate/fcgi.h>

#include <cstdio>
#include <string>
#include <variant>

namespace sg = sessiongate;

namespace {

// All handlers share a session's data, so each uses its own key prefix. With one key per item, two
// tabs can add different items concurrently.
constexpr std::string_view kPrefix = "cart/";

sg::Response text(int status, const std::string& body) {
  return {status,
          {{"Content-Type", "text/plain; charset=utf-8"}, {"X-Content-Type-Options", "nosniff"}},
          body + '\n'};
}

template <typename Outcome>
sg::Response failure(const Outcome& outcome) {
  return std::holds_alternative<sg::NoSession>(outcome) ? text(401, "You have been logged out.")
                                                        : text(503, "Try again in a moment.");
}

sg::Response show(const sg::Store& store, const sg::Session& session) {
  const auto outcome = store.get_all(session);
  const auto* data = std::get_if<sg::SessionValues>(&outcome);
  if (data == nullptr) return failure(outcome);
  std::string page = "The cart of " + std::string(session.user());
  for (const auto& [name, count] : *data) {
    if (name.rfind(kPrefix, 0) == 0) page += '\n' + count + " x " + name.substr(kPrefix.size());
  }
  return text(200, page);
}

sg::Response change(const sg::Store& store, const sg::Session& session,
                    const sg::Request& request) {
  if (sg::is_cross_site(request)) return text(403, "Another site sent this request.");
  const std::string item = sg::query_field(request, "item");
  const std::string count = sg::query_field(request, "count");
  if (item.empty() || count.empty() || count.find_first_not_of("0123456789") != std::string::npos) {
    return text(400, "Give an item and a count.");
  }
  const std::string name = std::string(kPrefix) + item;
  const auto outcome = count == "0" ? store.erase(session, name) : store.set(session, name, count);
  if (const auto* refused = std::get_if<sg::Refused>(&outcome)) return text(413, refused->reason);
  return std::holds_alternative<sg::Saved>(outcome) ? show(store, session) : failure(outcome);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: cart CONFIG SOCKET");
  const auto store = sg::Store::open(argv[1]);
  const auto guard = sg::Guard::for_app(store, "shop");

  FCGX_Init();
  FCGX_Request call;
  FCGX_InitRequest(&call, FCGX_OpenSocket(argv[2], 128), 0);
  while (FCGX_Accept_r(&call) == 0) {
    sg::fcgi::protect(guard, call, [&](const sg::Session& session) {
      const sg::Request request = sg::fcgi::request_of(call);
      sg::fcgi::send(
          call, request.method == "POST" ? change(store, session, request) : show(store, session));
    });
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
