#include <algorithm>

#include "lib/replication/repair/reports.h"
#include "module/observability/metrics.h"
#include "module/portal/pages.h"

namespace sessiongate {
namespace {

bool is_monitoring_client(const RequestContext& context) {
  const std::optional<Network> client = Network::parse(context.request.address);
  return client &&
         std::ranges::any_of(context.runtime.config.monitoring_networks,
                             [&](const Network& network) { return network.contains(*client); });
}

Response reject_unlisted_client(const RequestContext& context) {
  return context.reject_request(404, "not_found", "the address is not in monitoring.networks");
}

Response make_monitoring_response(int status, std::string body) {
  return make_gate_response(status, "text/plain; version=0.0.4; charset=utf-8", std::move(body));
}

double to_seconds(auto duration) { return std::chrono::duration<double>(duration).count(); }

std::vector<metrics::GaugeSample> make_cluster_gauges(const ClusterStatus& cluster) {
  std::vector<metrics::GaugeSample> gauges = {{"sessiongate_safe_to_restart_node",
                                               "Whether one node could be lost with no session", "",
                                               cluster.restart_risk ? 0.0 : 1.0}};
  for (const NodeStatus& node : cluster.nodes) {
    const auto add_gauge = [&](const std::string& name, const char* help, auto value) {
      gauges.push_back({"sessiongate_node_" + name, help, node.name, static_cast<double>(value)});
    };
    add_gauge("up", "Whether the node responds", !node.failure);
    if (node.failure) continue;
    add_gauge("latency_seconds", "One round trip to the node", to_seconds(node.latency));
    add_gauge("repairing", "Whether a repair is in progress", node.repairing);
    if (node.last_repair) {
      add_gauge("last_repair_timestamp_seconds", "When the last complete repair ended",
                to_seconds(node.last_repair->time_since_epoch()));
    }
    if (node.statistics) {
      add_gauge("evictions", "Items evicted since the node started", node.statistics->evictions);
      add_gauge("used_bytes", "Memory that items take", node.statistics->bytes_used);
      add_gauge("limit_bytes", "Memory that items may take", node.statistics->bytes_allowed);
    }
  }
  return gauges;
}

}  // namespace

Response show_health(RequestContext& context) {
  return is_monitoring_client(context) ? make_monitoring_response(200, "alive\n")
                                       : reject_unlisted_client(context);
}

Response show_readiness(RequestContext& context) {
  if (!is_monitoring_client(context)) return reject_unlisted_client(context);
  // No user has this name, but the read needs the same quorum as an authorization request.
  const bool ready =
      !std::holds_alternative<Unavailable>(context.runtime.sessions.list_user_sessions("\n"));
  return ready ? make_monitoring_response(200, "ready\n")
               : make_monitoring_response(503, "too few memcached nodes respond\n");
}

Response show_metrics(RequestContext& context) {
  if (!is_monitoring_client(context)) return reject_unlisted_client(context);
  return make_monitoring_response(200, metrics::render_exposition(make_cluster_gauges(
                                           context.runtime.sessions.fetch_cluster_status())));
}

}  // namespace sessiongate
