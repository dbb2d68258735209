#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "module/cli/doctor/diagnostic_context.h"
#include "module/registry/instance_registry.h"

namespace sessiongate {
namespace {

// A node reports time in whole seconds, so two readings may differ by two seconds.
constexpr std::chrono::seconds kMaxClockSkew{3};

struct SharedSetting {
  std::string InstanceInfo::* field;
  const char* code;
  const char* remedy;
};

constexpr auto kSharedSettings = std::to_array<SharedSetting>({
    {&InstanceInfo::keys, "keys_differ",
     "Copy the newest key file to every gate, and reload them."},
    {&InstanceInfo::nodes, "nodes_differ",
     "Spell `servers` in [store] the same for every gate, and reload them."},
    {&InstanceInfo::key_namespace, "namespaces_differ",
     "Give every gate the same `namespace` in [store], and reload them."},
    {&InstanceInfo::cookie, "cookies_differ",
     "Give every gate the same [cookie], and reload them."},
});

void check_node(Findings& findings, const InstanceRegistry::NodeState& node) {
  if (!node.is_responsive) {
    findings.add_problem("node_down", fmt::format("memcached {} does not respond.", node.name),
                         "Start it, and check its -l option and the firewall. Debian's listens on "
                         "127.0.0.1 alone.");
  } else if (!node.statistics || !node.statistics->lists_keys) {
    findings.add_warning(
        "node_not_listable",
        fmt::format("memcached {} does not list its keys, which repair needs.", node.name),
        "Name memcached itself, not a proxy, and start it without -X.");
  } else if (node.statistics->evictions > 0) {
    findings.add_problem(
        "evictions",
        fmt::format("memcached {} has evicted {} items since it started, which may end sessions.",
                    node.name, node.statistics->evictions),
        fmt::format("Give it more than its {} MB with -m, and share it with no other cache.",
                    node.statistics->bytes_allowed >> 20U));
  } else {
    findings.add_ok("node",
                    fmt::format("memcached {} responds, and has evicted nothing.", node.name));
  }
}

void compare_instances(Findings& findings, const InstanceInfo& gate, const InstanceInfo& local) {
  bool settings_match = true;
  for (const auto& [field, code, remedy] : kSharedSettings) {
    if (gate.*field == local.*field) continue;
    settings_match = false;
    findings.add_problem(code,
                         fmt::format("The gate on {} has {}, but this config has {}.", gate.name,
                                     gate.*field, local.*field),
                         fmt::format("{} One that has stopped is listed for {} more seconds.",
                                     remedy, kInstanceInfoTtl.count()));
  }
  if (abs(gate.clock_offset) > kMaxClockSkew) {
    findings.add_problem("clocks_differ",
                         fmt::format("The clock of the gate on {} is {} seconds {} this machine's.",
                                     gate.name, abs(gate.clock_offset).count(),
                                     gate.clock_offset.count() > 0 ? "ahead of" : "behind"),
                         "Run NTP on every host: `timedatectl set-ntp true`.");
  } else if (settings_match) {
    findings.add_ok(
        "gates_agree",
        fmt::format("The gate on {} has the same keys and nodes, and its clock is in sync.",
                    gate.name));
  }
}

}  // namespace

void check_cluster(DiagnosticContext& context, const Installation& installation) {
  Findings& findings = context.findings;
  const InstanceRegistry registry = InstanceRegistry::read(installation.options, installation.keys);
  for (const InstanceRegistry::NodeState& node : registry.nodes) check_node(findings, node);

  if (registry.has_other_key_file) {
    findings.add_problem(
        "keys_differ", "A gate with another key file uses these nodes.",
        "Copy one key file to every gate and reload them. If that gate is meant to be "
        "apart, give it another `namespace` in [store]. A gate that has just been "
        "stopped or reloaded still shows for " +
            std::to_string(kInstanceInfoTtl.count()) + " seconds.");
  }
  if (registry.has_unknown_key) {
    findings.add_problem("keys_differ", "A gate seals with a key that this key file lacks.",
                         kSharedSettings.front().remedy);
  }
  // A gate that shares no node with this config is discovered only through the URL.
  std::vector<InstanceInfo> gates = context.reached_gates;
  for (const InstanceInfo& gate : registry.gates) {
    if (std::ranges::count(gates, gate.id, &InstanceInfo::id) == 0) gates.push_back(gate);
  }
  const InstanceInfo local =
      InstanceInfo::describe_this_process(installation.options, installation.keys);
  for (const InstanceInfo& gate : gates) compare_instances(findings, gate, local);
}

}  // namespace sessiongate
