#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "lib/memcached/address.h"
#include "lib/replication/node.h"
#include "sessiongate/options.h"

namespace sessiongate {

// A dedicated connection to one node, for operations on nodes rather than sessions.
class NodeClient {
 public:
  [[nodiscard]] static std::vector<NodeClient> create_all(const Options& options);

  NodeClient(ServerAddress address, Duration timeout);

  [[nodiscard]] const ServerAddress& get_address() const { return address_; }
  [[nodiscard]] Node& get_node() const { return *node_; }
  [[nodiscard]] Duration get_timeout() const { return timeout_; }

  // These return std::nullopt if the node does not respond.
  [[nodiscard]] std::optional<NodeReply> send_request(const NodeRequest& request);
  [[nodiscard]] std::optional<NodeReply> read(const std::vector<std::string>& keys);

 private:
  ServerAddress address_;
  Duration timeout_;
  std::shared_ptr<Node> node_;
  std::unique_ptr<NodeConnection> connection_;
};

}  // namespace sessiongate
