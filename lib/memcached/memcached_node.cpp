#include "lib/memcached/memcached_node.h"

#include <cstdlib>
#include <map>

#include "lib/base/text.h"
#include "lib/memcached/admin_connection.h"
#include "lib/memcached/memcached_connection.h"
#include "lib/memcached/resolver.h"

namespace sessiongate {
namespace {

constexpr Duration kListingTimeout = std::chrono::seconds(3);

using Values = std::map<std::string, std::string>;

bool read_statistics(AdminConnection& connection, std::string_view command, Values& values) {
  if (!connection.send_command(command)) return false;
  while (std::optional<std::string_view> line = connection.read_line()) {
    if (*line == "END") return true;
    if (take_until(*line, ' ') != "STAT") return false;
    const std::string name(take_until(*line, ' '));
    values[name] = *line;
  }
  return false;
}

// metadump percent-encodes keys. In sessiongate's keys, that affects only the colon.
std::string to_metadump_prefix(std::string_view prefix) {
  std::string encoded = "key=";
  for (const char character : prefix)
    encoded += character == ':' ? "%3A" : std::string(1, character);
  return encoded;
}

class MemcachedNode final : public Node {
 public:
  explicit MemcachedNode(const ServerAddress& server)
      : name_(server.to_string()), resolver_(server) {}

  [[nodiscard]] const std::string& get_name() const override { return name_; }

  std::unique_ptr<NodeConnection> create_connection() override {
    return make_memcached_connection(resolver_);
  }

  void resolve_address(Duration min_interval) override {
    resolver_.refresh_addresses(min_interval);
  }

  std::optional<NodeStatistics> fetch_statistics(Duration timeout) override {
    const ServerAddress* const address = resolver_.get_current_address();
    if (address == nullptr) return std::nullopt;
    AdminConnection connection(*address, timeout);
    Values values;
    if (!read_statistics(connection, "stats settings", values) ||
        !read_statistics(connection, "stats", values)) {
      return std::nullopt;
    }
    const auto get_number = [&](const char* name) {
      return std::strtoull(values[name].c_str(), nullptr, 10);
    };
    return NodeStatistics{
        .version = is_printable_utf8(values["version"]) ? values["version"] : "",
        .uptime = std::chrono::seconds(get_number("uptime")),
        .items = get_number("curr_items"),
        .bytes_used = get_number("bytes"),
        .bytes_allowed = get_number("limit_maxbytes"),
        .evictions = get_number("evictions"),
        .lists_keys = values["dump_enabled"] == "yes" && values["lru_crawler"] == "yes"};
  }

  ListKeysResult list_keys(std::string_view prefix, const KeyVisitor& visit) override {
    const ServerAddress* const address = resolver_.get_current_address();
    if (address == nullptr) return ListKeysResult::kFailed;
    AdminConnection connection(*address, kListingTimeout);
    // Iterating the hash table, unlike the LRU lists, misses no key that is accessed concurrently.
    if (!connection.send_command("lru_crawler metadump hash")) return ListKeysResult::kFailed;

    std::optional<std::string_view> line = connection.read_line();
    // From 1.6.43 on, memcached acknowledges the command first, even if an error follows.
    if (line == "OK") line = connection.read_line();
    // A proxy closes the connection on an unknown command.
    if (!line)
      return connection.has_timed_out() ? ListKeysResult::kFailed : ListKeysResult::kRefused;
    if (line->starts_with("BUSY") || line->starts_with("ERROR locked"))
      return ListKeysResult::kBusy;
    if (*line != "END" && !line->starts_with("key=")) return ListKeysResult::kRefused;

    const std::string expected_prefix = to_metadump_prefix(prefix);
    for (; line && line->starts_with("key="); line = connection.read_line()) {
      if (!line->starts_with(expected_prefix)) continue;
      line->remove_prefix(expected_prefix.size());
      if (!visit(take_until(*line, ' '))) return ListKeysResult::kFailed;
    }
    return line == "END" ? ListKeysResult::kComplete : ListKeysResult::kFailed;
  }

 private:
  std::string name_;
  Resolver resolver_;
};

}  // namespace

std::shared_ptr<Node> make_memcached_node(const ServerAddress& server) {
  return std::make_shared<MemcachedNode>(server);
}

}  // namespace sessiongate
