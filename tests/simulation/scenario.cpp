#include "tests/simulation/scenario.h"

#include <array>

#include "tests/simulation/users.h"

namespace sessiongate::simulation {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

enum class FaultProfile : std::uint8_t {
  kOneAtATime,  // Any fault, including a node list change, with a repair between any two.
  kOutages,     // Any number of hangs, partitions, delays and pauses. No node loses data.
  kChaos,       // Those, and kills, flushes and evictions.
};

constexpr Duration kBurstPeriod = seconds(3);
constexpr Duration kBurstDuration = milliseconds(700);
constexpr Duration kMaxSkew = seconds(4);

Expectations make_expectations(FaultProfile fault_profile, std::size_t node_count) {
  if (fault_profile == FaultProfile::kOneAtATime) {
    return {.no_data_loss = true, .always_available = true, .meets_deadlines = true};
  }
  // With two nodes a login needs one replica, and a miss on the other node also forms a quorum.
  return {.no_data_loss = fault_profile == FaultProfile::kOutages && node_count != 2,
          .skew = 2 * kMaxSkew};
}

class Scenario {
 public:
  Scenario(std::uint64_t seed, FaultProfile fault_profile, std::size_t node_count)
      : fault_profile_(fault_profile),
        simulator_(seed, node_count),
        workload_(simulator_, make_expectations(fault_profile, node_count)),
        unused_server_(node_count) {
    simulator_.options.limits = {.idle_timeout = seconds(16), .max_lifetime = seconds(24)};
    simulator_.options.cache_sessions = get_scheduler().sample_one_in(4) ? 3 : 1000;
  }

  const Workload& run() {
    for (const auto kind : {Process::Kind::kHandler, Process::Kind::kGate, Process::Kind::kGate}) {
      Process& process = simulator_.start_process(kind);
      if (fault_profile_ != FaultProfile::kOneAtATime)
        process.set_skew(get_scheduler().sample_duration(-kMaxSkew, kMaxSkew));
      for (int thread = 0; thread < 2; ++thread)
        get_scheduler().spawn([this, &process] { serve_requests(process); });
    }
    simulator_.run([this] {
      fault_profile_ == FaultProfile::kOneAtATime ? inject_sequential_faults()
                                                  : inject_concurrent_faults();
      workload_.check_every_session(pick_process());
    });
    return workload_;
  }

 private:
  Scheduler& get_scheduler() { return simulator_.scheduler; }
  Process& pick_process() {
    return simulator_.processes[get_scheduler().sample_below(simulator_.processes.size())];
  }
  std::size_t pick_node() {
    return simulator_.node_list[get_scheduler().sample_below(simulator_.node_list.size())];
  }

  // Load comes in bursts: operations overlap, and between bursts sessions age at little cost.
  void wait_for_burst() {
    const Duration phase = simulator_.get_time() % kBurstPeriod;
    if (phase > kBurstDuration) get_scheduler().sleep(kBurstPeriod - phase);
  }

  void serve_requests(Process& process) {
    while (!simulator_.is_stopping()) {
      workload_.run_random_operation(process);
      get_scheduler().sleep(get_scheduler().sample_duration(
          {}, milliseconds(get_scheduler().sample_one_in(2) ? 4 : 300)));
      wait_for_burst();
    }
  }

  void inject_sequential_faults() {
    for (int count = 0; count < 3; ++count) {
      get_scheduler().sleep(get_scheduler().sample_duration({}, seconds(1)));
      wait_for_burst();
      get_scheduler().sleep(get_scheduler().sample_duration({}, kBurstDuration / 2));
      if (simulator_.node_list.size() == 1 || get_scheduler().sample_one_in(4)) {
        change_node_list();
        wait_for_automatic_repair();
      } else if (get_scheduler().sample_one_in(3)) {
        // The gates may not detect these faults, so the repair is started explicitly.
        get_scheduler().sleep(inject_network_fault(pick_process().get_route(pick_node())));
        if (!pick_process().get_store()->repair_replicas({}).is_complete())
          workload_.record_violation("a repair fell short");
      } else {
        fail_server(simulator_.servers[pick_node()]);
        wait_for_automatic_repair();
      }
    }
  }

  void change_node_list() {
    if (simulator_.node_list.size() == 1 || get_scheduler().sample_one_in(2)) {
      simulator_.node_list.push_back(unused_server_++);
    } else {
      std::erase(simulator_.node_list, pick_node());
    }
    for (Process& process : simulator_.processes) {
      get_scheduler().sleep(get_scheduler().sample_duration(
          {}, seconds(get_scheduler().sample_one_in(3) ? 4 : 0) + milliseconds(200)));
      process.reload();
    }
  }

  void fail_server(Server& server) {
    const std::uint64_t choice = get_scheduler().sample_below(4);
    if (choice == 0) {
      server.flush();
    } else if (choice == 1) {
      server.hang();
      get_scheduler().sleep(get_scheduler().sample_duration(seconds(4), seconds(6)));
      server.resume();
    } else {
      server.kill();
      get_scheduler().sleep(
          get_scheduler().sample_duration({}, choice == 2 ? milliseconds(2) : seconds(4)));
      server.start();
    }
  }

  // Returns how long until the last delayed request has arrived.
  Duration inject_network_fault(Route& route) {
    const Duration duration = get_scheduler().sample_duration(milliseconds(50), seconds(4));
    if (get_scheduler().sample_one_in(2)) {
      route.partition_for(duration);
      return duration;
    }
    const Duration max_delay = get_scheduler().sample_one_in(2) ? milliseconds(180) : seconds(2);
    route.set_delays([this, max_delay, end = simulator_.get_time() + duration](const NodeRequest&) {
      if (simulator_.get_time() > end || get_scheduler().sample_one_in(2)) return Delay{};
      const Duration delay = get_scheduler().sample_duration({}, max_delay);
      return get_scheduler().sample_one_in(2) ? Delay{.request = delay} : Delay{.reply = delay};
    });
    return duration + max_delay;
  }

  void wait_for_automatic_repair() {
    const Duration recovered_at = simulator_.get_time();
    const auto wait_for_start = [&](const Duration& started_at, Duration timeout) {
      while (started_at < recovered_at && simulator_.get_time() < recovered_at + timeout)
        get_scheduler().sleep(milliseconds(100));
      return started_at >= recovered_at;
    };
    if (!wait_for_start(simulator_.repair_started_at, seconds(5)))
      workload_.record_violation("no repair began within 5 s");
    if (!wait_for_start(simulator_.complete_repair_started_at, seconds(15)))
      workload_.record_violation("no repair was completed");
  }

  void inject_concurrent_faults() {
    for (const Duration end = simulator_.get_time() + seconds(27); simulator_.get_time() < end;) {
      get_scheduler().sleep(get_scheduler().sample_duration({}, milliseconds(500)));
      wait_for_burst();
      Server& server = simulator_.servers[pick_node()];
      const std::uint64_t choice =
          get_scheduler().sample_below(fault_profile_ == FaultProfile::kChaos ? 10 : 6);
      const Duration duration = get_scheduler().sample_duration(
          {}, get_scheduler().sample_one_in(2) ? milliseconds(600) : seconds(4));
      if (choice == 0) {
        pick_process().pause_for(duration);
      } else if (choice == 1) {
        server.hang();
        get_scheduler().schedule_after(duration, [&server] { server.resume(); });
      } else if (choice < 6) {
        inject_network_fault(pick_process().get_route(pick_node()));
      } else if (choice == 6) {
        server.flush();
      } else if (choice == 7) {
        server.kill();
        get_scheduler().schedule_after(
            get_scheduler().sample_one_in(2) ? duration : Duration::zero(),
            [&server] { server.start(); });
      } else {
        for (const std::string& key : server.get_keys()) {
          if (get_scheduler().sample_one_in(3)) server.evict(key);
        }
      }
    }
  }

  FaultProfile fault_profile_;
  Simulator simulator_;
  Workload workload_;
  std::size_t unused_server_;
};

}  // namespace

ScenarioResult run_scenario(std::uint64_t seed) {
  constexpr std::array<std::size_t, 4> kNodeCounts{1, 2, 3, 5};
  constexpr std::array kFaultProfileNames{"one fault at a time", "outages", "chaos"};
  const std::size_t node_count = kNodeCounts[seed % kNodeCounts.size()];
  const std::size_t fault_profile = seed % kFaultProfileNames.size();
  Scenario scenario(seed, static_cast<FaultProfile>(fault_profile), node_count);
  const Workload& workload = scenario.run();
  return {
      .description = std::to_string(node_count) + " nodes, " + kFaultProfileNames[fault_profile],
      .violations = workload.get_violations(),
      .outcome_counts = workload.get_outcome_counts()};
}

}  // namespace sessiongate::simulation
