#include "module/server/maintenance.h"

#include "lib/base/text.h"
#include "lib/replication/repair/reports.h"
#include "module/accounts/revalidation/user_revalidator.h"
#include "module/base/log.h"
#include "module/base/periodic_task.h"
#include "module/registry/instance_registry.h"

namespace sessiongate {
namespace {

// Runs the node health checks, and logs each failure and each recovery once.
PeriodicTask make_health_check_task(SessionStore& sessions) {
  return [&sessions, previous = sessions.get_node_health()](const std::stop_token&) mutable {
    const std::chrono::milliseconds delay = sessions.check_nodes();
    std::vector<NodeHealth> current = sessions.get_node_health();
    for (std::size_t index = 0; index < current.size(); ++index) {
      const auto& [name, failure] = current[index];
      if (failure && !previous[index].failure)
        log::warning("memcached {} is down: {}", name, *failure);
      if (!failure && previous[index].failure) log::info("memcached {} is back", name);
    }
    previous = std::move(current);
    return delay;
  };
}

PeriodicTask make_repair_task(SessionStore& sessions) {
  return [&sessions](const std::stop_token& stop) {
    const std::optional<RepairReport> report = sessions.repair_if_due({.stop = stop});
    if (report && report->is_complete()) {
      log::info("repair checked {} sessions and restored {}", report->session_count,
                report->restored_count);
    } else if (report && !stop.stop_requested()) {
      log::warning("repair is incomplete: {}", join(report->errors, "; "));
    }
    return std::chrono::milliseconds(1000);
  };
}

}  // namespace

std::vector<std::jthread> start_maintenance_threads(Runtime& runtime) {
  std::vector<std::jthread> threads;
  threads.push_back(start_periodic_thread("renewing the cache's lease", [&runtime](const auto&) {
    return runtime.sessions.renew_lease();
  }));
  threads.push_back(
      start_periodic_thread("the node health check", make_health_check_task(runtime.sessions)));
  threads.push_back(start_periodic_thread("repair", make_repair_task(runtime.sessions)));
  threads.push_back(start_registry_heartbeat(runtime.config.store, runtime.keys));
  threads.push_back(start_periodic_thread(
      "rechecking users",
      [revalidator = UserRevalidator(runtime.directory, runtime.sessions, runtime.keys)](
          const auto& stop) mutable { return revalidator.run_pass(stop); }));
  return threads;
}

}  // namespace sessiongate
