#include "module/server/fastcgi/event_loop.h"

#include <boost/test/unit_test.hpp>
#include <list>

#include "module/server/fastcgi/listener.h"
#include "tests/support/fastcgi.h"
#include "tests/support/wait.h"

namespace sessiongate::test {
namespace {

class NoContentHandler final : public ServerRequestHandler {
  void handle_request(ServerRequest& call) override {
    call.send_response("Status: 204\r\n\r\n", {});
  }
  void finish_iteration() override {}
};

bool is_served(Connection& connection) {
  connection.send(fastcgi::encode_request({}));
  return fastcgi::read_response(connection).status == 204;
}

BOOST_AUTO_TEST_SUITE(event_loop)

BOOST_AUTO_TEST_CASE(connection_over_limit_is_closed_until_slot_is_free) {
  const std::string address = make_loopback_address(allocate_port());
  const std::list<Listener> listeners =
      open_listeners({ListenAddress::parse_tcp(address).value()}, {});
  BOOST_TEST_REQUIRE(FCGX_Init() == 0);
  EventLoop loop({listeners.front().get_descriptor()}, std::make_unique<NoContentHandler>(), 3);
  loop.start();
  const auto is_new_connection_served = [&] {
    Connection new_connection(address);
    return is_served(new_connection);
  };

  std::list<Connection> open_connections;
  while (open_connections.size() < 3)
    BOOST_TEST_REQUIRE(is_served(open_connections.emplace_back(address)));
  BOOST_TEST(!is_new_connection_served());
  for (Connection& connection : open_connections) BOOST_TEST(is_served(connection));
  open_connections.pop_back();
  BOOST_TEST(wait_until(is_new_connection_served));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
