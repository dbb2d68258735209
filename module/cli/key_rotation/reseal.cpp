#include "module/cli/key_rotation/reseal.h"

#include <algorithm>
#include <charconv>
#include <deque>
#include <stdexcept>
#include <thread>
#include <utility>

#include "lib/base/text.h"
#include "lib/encoding/key_names.h"
#include "lib/memcached/admin_connection.h"
#include "lib/memcached/resolver.h"
#include "module/registry/node_client.h"

namespace sessiongate {
namespace {

constexpr std::size_t kBatchSize = 100;

[[noreturn]] void throw_node_error(const NodeClient& client, const std::string& reason) {
  throw std::runtime_error("memcached " + client.get_node().get_name() + ' ' + reason);
}

std::vector<std::string> list_node_keys(const NodeClient& client, const std::string& prefix) {
  std::vector<std::string> keys;
  const auto collect_key = [&](std::string_view suffix) {
    keys.push_back(prefix + std::string(suffix));
    return true;
  };
  // A node lists its keys for one client at a time.
  for (int attempt = 0; attempt < 120; ++attempt) {
    const Node::ListKeysResult listing = client.get_node().list_keys(prefix, collect_key);
    if (listing == Node::ListKeysResult::kComplete) return keys;
    if (listing == Node::ListKeysResult::kRefused) {
      throw_node_error(
          client,
          "does not list its keys (a proxy, or memcached -X); run this with a config that "
          "names each memcached itself, started without -X");
    }
    if (listing == Node::ListKeysResult::kFailed) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }
  throw_node_error(client, "did not finish listing its keys; run this again");
}

// A write must specify a TTL, so this sets each of `writes` to its record's remaining TTL.
void fetch_remaining_ttls(const NodeClient& client, std::vector<Write>& writes,
                          AdminConnection& connection) {
  constexpr std::chrono::seconds kNoExpiryTtl = std::chrono::years(100);
  std::vector<std::string> commands;
  for (const Write& write : writes) commands.push_back("mg " + std::string(write.key) + " t");
  if (!connection.send_command(join(commands, "\r\n"))) throw_node_error(client, "does not answer");
  for (Write& write : writes) {
    std::string_view response = connection.read_line().value_or("");
    std::int64_t remaining_seconds = 1;  // If the record no longer exists, the write is a no-op.
    if (response != "EN") {
      take_until(response, 't');
      if (std::from_chars(response.begin(), response.end(), remaining_seconds).ec != std::errc()) {
        throw_node_error(client, "does not tell a record's time to live; it must be 1.6 or later");
      }
    }
    write.ttl = remaining_seconds < 0 ? kNoExpiryTtl : std::chrono::seconds(remaining_seconds);
  }
}

std::size_t reseal_batch(NodeClient& client, AdminConnection& connection,
                         const std::vector<std::string>& batch, const Keyring& keys) {
  const std::optional<NodeReply> items = client.read(batch);
  if (!items) throw_node_error(client, "does not answer");
  std::deque<std::string> values;
  std::vector<Write> writes;
  for (std::size_t index = 0; index < batch.size(); ++index) {
    const std::optional<Item>& item = (*items)[index];
    if (!item || keys.get_key_age(item->value) != Keyring::Age::kOlder) continue;
    if (const std::optional<std::string> text = keys.unseal(batch[index], item->value)) {
      writes.push_back({.verb = Write::Verb::kCas,
                        .key = batch[index],
                        .value = values.emplace_back(keys.seal(batch[index], *text)),
                        .cas = item->cas});
    }
  }
  if (writes.empty()) return 0;
  fetch_remaining_ttls(client, writes, connection);
  if (!client.send_request({.writes = writes, .reads = {batch.front()}}))
    throw_node_error(client, "does not answer");
  return writes.size();
}

}  // namespace

std::size_t reseal_records(const Options& options, const Keyring& keys) {
  const KeyNames names(options.key_namespace, keys);
  std::size_t found_count = 0;
  for (NodeClient& client : NodeClient::create_all(options)) {
    const std::vector<std::string> node_keys = list_node_keys(client, names.get_prefix());
    const Resolver resolver(client.get_address());
    if (resolver.get_current_address() == nullptr)
      throw_node_error(client, "has a name that does not resolve");
    AdminConnection connection(*resolver.get_current_address(), client.get_timeout());
    for (auto next = node_keys.begin(); next != node_keys.end();) {
      const auto first = std::exchange(next, std::ranges::next(next, kBatchSize, node_keys.end()));
      found_count += reseal_batch(client, connection, {first, next}, keys);
    }
  }
  return found_count;
}

}  // namespace sessiongate
