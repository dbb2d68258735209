#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

#include "lib/base/text.h"
#include "lib/replication/repair/reports.h"
#include "lib/session/session_store.h"
#include "module/cli/commands.h"
#include "module/cli/report.h"
#include "module/config/gate_config.h"

namespace sessiongate {
namespace {

constexpr double kMebibyte = 1024 * 1024;

std::string format_node_state(const NodeStatus& node) {
  if (node.failure) return "down";
  return node.repairing ? "repairing" : "up";
}

Cell make_statistic_cell(const NodeStatus& node, std::uint64_t NodeStatistics::* field) {
  if (!node.statistics) return {};
  return static_cast<std::int64_t>((*node.statistics).*field);
}

Cell make_last_repair_cell(const NodeStatus& node) {
  if (!node.last_repair) return {};
  return std::chrono::system_clock::time_point(*node.last_repair);
}

Cell make_optional_cell(const std::optional<std::string>& text) {
  return text ? Cell(*text) : Cell();
}

void print_status_json(const Arguments& arguments, const ClusterStatus& cluster) {
  std::vector<std::vector<Cell>> rows;
  rows.reserve(cluster.nodes.size());
  for (const NodeStatus& node : cluster.nodes) {
    rows.push_back({node.name, format_node_state(node), make_optional_cell(node.failure),
                    node.failure ? Cell() : Cell(std::int64_t{node.latency.count()}),
                    make_statistic_cell(node, &NodeStatistics::bytes_used),
                    make_statistic_cell(node, &NodeStatistics::bytes_allowed),
                    make_statistic_cell(node, &NodeStatistics::evictions),
                    make_last_repair_cell(node), node.can_list_keys(), !cluster.restart_risk,
                    make_optional_cell(cluster.restart_risk)});
  }
  print_listing(arguments,
                {"node", "state", "failure", "latency_us", "memory_used", "memory_limit",
                 "evictions", "last_repair", "lists_keys", "safe_to_restart", "obstacle"},
                rows);
}

void print_node_warnings(const NodeStatus& node) {
  if (node.failure) {
    fmt::print("{} is down: {}.\n", node.name, *node.failure);
  } else if (!node.can_list_keys()) {
    fmt::print(
        "{} does not list its keys (a proxy, or memcached -X). Repair cannot see it, so a "
        "session's replicas are restored when it is next used.\n",
        node.name);
  }
  if (node.statistics && node.statistics->evictions > 0) {
    fmt::print(
        "{} has evicted {} items, which logs people out. Give it more memory (memcached -m), or "
        "keep other applications' data off it.\n",
        node.name, node.statistics->evictions);
  }
}

void print_status_table(const Arguments& arguments, const ClusterStatus& cluster) {
  std::vector<std::vector<Cell>> rows;
  for (const NodeStatus& node : cluster.nodes) {
    const std::chrono::duration<double, std::milli> latency = node.latency;
    Cell memory;
    if (node.statistics) {
      memory = fmt::format("{:.1f} of {:.0f} MiB",
                           static_cast<double>(node.statistics->bytes_used) / kMebibyte,
                           static_cast<double>(node.statistics->bytes_allowed) / kMebibyte);
    }
    rows.push_back({node.name, format_node_state(node),
                    node.failure ? Cell() : Cell(fmt::format("{:.2f} ms", latency.count())), memory,
                    make_statistic_cell(node, &NodeStatistics::evictions),
                    make_last_repair_cell(node)});
  }
  print_listing(arguments, {"node", "state", "latency", "memory", "evictions", "last repair"},
                rows);
  fmt::print("\n");
  for (const NodeStatus& node : cluster.nodes) print_node_warnings(node);
  if (cluster.restart_risk) {
    fmt::print("Do not restart a node now: {}.\n", *cluster.restart_risk);
  } else {
    fmt::print("It is safe to restart one node.{}\n",
               cluster.nodes.size() == 2 ? " While it is down, logouts are unconfirmed." : "");
  }
}

void run_cluster_status(const Arguments& arguments) {
  SessionStore sessions(GateConfig::load(arguments.config_path).store,
                        SessionStore::MaintenanceMode::kInline);
  (arguments.has_value(kJsonFlag.name) ? print_status_json : print_status_table)(
      arguments, sessions.fetch_cluster_status());
}

std::string format_progress(const RepairProgress& progress) {
  if (progress.stage == RepairProgress::Stage::kWaiting) return "Waiting for writes in flight";
  if (progress.stage == RepairProgress::Stage::kListing) {
    return fmt::format("Listing node {} of {}", progress.done_count + 1, progress.total_count);
  }
  return fmt::format("Checking the sessions of {} of {} users", progress.done_count,
                     progress.total_count);
}

void run_cluster_repair(const Arguments& arguments) {
  SessionStore sessions(GateConfig::load(arguments.config_path).store,
                        SessionStore::MaintenanceMode::kInline);
  const auto print_progress = [is_terminal = isatty(STDERR_FILENO) == 1](std::string_view line) {
    if (is_terminal) fmt::print(stderr, "\r\x1b[K{}", line);
  };
  const RepairReport report = sessions.repair_replicas(
      {.on_progress = [&](const RepairProgress& step) { print_progress(format_progress(step)); }});
  print_progress("");
  fmt::print("Checked {} session{} and restored {} in {:.1f} s.\n", report.session_count,
             report.session_count == 1 ? "" : "s", report.restored_count,
             std::chrono::duration<double>(report.duration).count());
  if (!report.is_complete()) {
    throw CommandFailed("the repair is incomplete: " + join(report.errors, "; "));
  }
}

}  // namespace

Command make_cluster_commands() {
  return {.name = "cluster",
          .help = "Inspect and repair the memcached nodes.",
          .subcommands = {
              {"status",
               "Show each node's health, and whether it is safe to restart one.",
               {kJsonFlag},
               run_cluster_status},
              {"repair",
               "Restore missing replicas now. Succeeds only when every session has all of them.",
               {},
               run_cluster_repair},
          }};
}

}  // namespace sessiongate
