#include "tests/support/tcp_proxy.h"

#include <sys/socket.h>

#include <list>

namespace sessiongate::test {
namespace {

void forward_bytes(Connection& from, Connection& to, const TcpProxy::Inspector& inspect,
                   const TcpProxy::Injector& inject) {
  for (std::string bytes = from.read_some(); !bytes.empty(); bytes = from.read_some()) {
    if (inspect) inspect(bytes);
    if (inject) from.send(inject(bytes));
    to.send(bytes);
  }
  to.finish_sending();
}

}  // namespace

TcpProxy::TcpProxy(const std::string& address, const std::string& server, Inspector inspect,
                   Injector inject)
    : inspect_(std::move(inspect)),
      inject_(std::move(inject)),
      listener_(listen_on(address)),
      acceptor_([this, server] { accept_connections(server); }) {}

TcpProxy::~TcpProxy() { shutdown(listener_.get(), SHUT_RDWR); }

void TcpProxy::accept_connections(const std::string& server) {
  std::list<Connection> connections;
  std::list<std::jthread> forwarders;
  for (int fd = 0; (fd = accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    ++connection_count_;
    Connection& downstream = connections.emplace_back(UniqueFd(fd));
    Connection& upstream = connections.emplace_back(server);
    forwarders.emplace_back(forward_bytes, std::ref(downstream), std::ref(upstream), inspect_,
                            inject_);
    forwarders.emplace_back(forward_bytes, std::ref(upstream), std::ref(downstream), Inspector(),
                            Injector());
  }
}

}  // namespace sessiongate::test
