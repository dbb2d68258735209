#include "module/registry/node_client.h"

#include "lib/memcached/memcached_node.h"

namespace sessiongate {

std::vector<NodeClient> NodeClient::create_all(const Options& options) {
  std::vector<NodeClient> clients;
  for (const std::string& server : options.servers) {
    const std::optional<ServerAddress> address = ServerAddress::parse(server);
    if (!address) throw ConfigError("not a memcached address: " + server);
    clients.emplace_back(*address, options.timeout);
  }
  return clients;
}

NodeClient::NodeClient(ServerAddress address, Duration timeout)
    : address_(std::move(address)),
      timeout_(timeout),
      node_(make_memcached_node(address_)),
      connection_(node_->create_connection()) {}

std::optional<NodeReply> NodeClient::send_request(const NodeRequest& request) {
  const IoTimeouts timeouts{.idle = timeout_, .total = timeout_};
  NodeReply response;
  if (connection_->send(request, timeouts) || connection_->receive(request, response, timeouts)) {
    return std::nullopt;
  }
  return response;
}

std::optional<NodeReply> NodeClient::read(const std::vector<std::string>& keys) {
  return send_request({.writes = {}, .reads = {keys.begin(), keys.end()}});
}

}  // namespace sessiongate
