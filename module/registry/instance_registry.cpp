#include "module/registry/instance_registry.h"

#include <fmt/core.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/encoding/key_names.h"
#include "module/base/periodic_task.h"
#include "module/registry/node_client.h"

// Each InstanceInfo is stored in a numbered slot on each node. Slot keys do not depend on the key
// file, so gates with the wrong key file are detected too. A slot's value is "INSTALLATION ID
// SEALED".
namespace sessiongate {
namespace {

constexpr std::size_t kSlotCount = 256;
constexpr std::chrono::seconds kRenewalInterval{5};
constexpr std::string_view kSealPurpose = "gate card";

std::string make_slot_key(const Options& options, std::size_t slot) {
  return fmt::format("{}:gate:{}", options.key_namespace, slot);
}

std::string get_installation_prefix(const Options& options, const Keyring& keys) {
  return KeyNames(options.key_namespace, keys).get_prefix();
}

// Returns the node's start time by the local clock. The difference between two machines' results is
// their clock offset.
std::int64_t compute_start_time(const NodeStatistics& node) {
  return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now() - node.uptime);
}

class Registration {
 public:
  Registration(const Options& options, const Keyring& keys)
      : options_(options),
        keys_(keys),
        info_(InstanceInfo::describe_this_process(options, keys)),
        value_prefix_(fmt::format("{} {} ", get_installation_prefix(options, keys), info_.id)),
        clients_(NodeClient::create_all(options)) {}

  void renew(const std::stop_token& stop) {
    for (NodeClient& client : clients_) {
      if (!stop.stop_requested()) renew_on_node(client);
    }
  }

 private:
  // Writes to this process's slot or the first free one. If the slot changes, the old entry
  // expires.
  void renew_on_node(NodeClient& client) {
    client.get_node().resolve_address(kInstanceInfoTtl);
    for (std::size_t slot = 0; slot < kSlotCount; ++slot) {
      const std::string key = make_slot_key(options_, slot);
      const std::optional<NodeReply> found = client.read({key});
      if (!found) return;
      const std::optional<Item>& existing = found->front();
      if (existing && !existing->value.starts_with(value_prefix_)) continue;

      const std::string value = value_prefix_ + keys_.seal(kSealPurpose, encode_info(client));
      const Write write{.verb = existing ? Write::Verb::kSet : Write::Verb::kAdd,
                        .key = key,
                        .value = value,
                        .ttl = kInstanceInfoTtl};
      const std::optional<NodeReply> stored =
          client.send_request({.writes = {write}, .reads = {key}});
      if (!stored) return;
      const std::optional<Item>& stored_item = stored->front();
      if (!stored_item || stored_item->value.starts_with(value_prefix_)) return;
    }
  }

  [[nodiscard]] std::string encode_info(const NodeClient& client) const {
    const auto statistics = client.get_node().fetch_statistics(client.get_timeout());
    return fmt::format("{}&node_started={}", info_.encode(),
                       statistics ? compute_start_time(*statistics) : 0);
  }

  const Options& options_;
  const Keyring& keys_;
  InstanceInfo info_;
  std::string value_prefix_;
  std::vector<NodeClient> clients_;
};

void add_instance(InstanceRegistry& registry, const Form& form, std::int64_t node_started) {
  InstanceInfo info = InstanceInfo::decode(form);
  const std::int64_t remote_node_started = parse_number_field(form, "node_started");
  if (remote_node_started != 0 && node_started != 0) {
    info.clock_offset = std::chrono::seconds(remote_node_started - node_started);
  }
  // A node that a gate can no longer reach keeps a stale entry until it expires. It is listed too.
  const auto is_duplicate = [&](const InstanceInfo& known) {
    return known.encode() == info.encode();
  };
  if (std::ranges::none_of(registry.gates, is_duplicate)) registry.gates.push_back(std::move(info));
}

}  // namespace

InstanceRegistry InstanceRegistry::read(const Options& options, const Keyring& keys) {
  std::vector<std::string> slots;
  for (std::size_t slot = 0; slot < kSlotCount; ++slot)
    slots.push_back(make_slot_key(options, slot));
  const std::string local_prefix = get_installation_prefix(options, keys);

  InstanceRegistry registry;
  for (NodeClient& client : NodeClient::create_all(options)) {
    NodeState& node = registry.nodes.emplace_back(NodeState{.name = client.get_node().get_name()});
    const std::optional<NodeReply> items = client.read(slots);
    if (!items) continue;
    node.is_responsive = true;
    node.statistics = client.get_node().fetch_statistics(client.get_timeout());
    for (const std::optional<Item>& item : *items) {
      if (!item) continue;
      std::string_view value = item->value;
      const bool is_same_installation = take_until(value, ' ') == local_prefix;
      take_until(value, ' ');
      if (!is_same_installation) {
        registry.has_other_key_file = true;
      } else if (const std::optional<std::string> text = keys.unseal(kSealPurpose, value)) {
        add_instance(registry, Form(*text),
                     node.statistics ? compute_start_time(*node.statistics) : 0);
      } else {
        registry.has_unknown_key = true;
      }
    }
  }
  return registry;
}

std::jthread start_registry_heartbeat(const Options& options, const Keyring& keys) {
  return start_periodic_thread(
      "renewing this gate's registry entry",
      [registration = std::make_shared<Registration>(options, keys)](const std::stop_token& stop) {
        registration->renew(stop);
        return kRenewalInterval;
      });
}

}  // namespace sessiongate
