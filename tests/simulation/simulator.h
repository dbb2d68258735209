#pragma once

#include <deque>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "lib/crypto/keyring.h"
#include "lib/replication/repair/reports.h"
#include "lib/session/session_store.h"
#include "tests/simulation/route.h"

namespace sessiongate::simulation {

class Simulator;

// A simulated process that runs the real store code. It implements that code's Clock.
class Process final : public Clock {
 public:
  enum class Kind : std::uint8_t {
    kGate,          // With the threads that a gate has.
    kHandler,       // With none.
    kGateNoRepair,  // For tests that a repair would affect.
  };

  Process(Simulator& simulator, Kind kind);

  // Switches to the simulator's current node list and options, as a reload does.
  void reload();

  // Keep the pointer for the duration of a call, since reload() replaces it.
  [[nodiscard]] std::shared_ptr<SessionStore> get_store() const { return store_; }
  [[nodiscard]] Route& get_route(std::size_t server) { return *routes_.at(server); }

  void set_skew(Duration skew) { skew_ = skew; }
  // Each of its threads stops when it next reads the clock.
  void pause_for(Duration duration);

  WallTime get_wall_time() override;
  Uptime get_uptime() override;
  void sleep(Duration duration) override;

 private:
  void spawn_periodic_task(std::function<Duration(SessionStore&)> step);
  Duration repair_if_due(SessionStore& store);
  Duration wait_and_get_time();

  Simulator& simulator_;
  Kind kind_;
  Duration skew_{0};
  Duration paused_until_{0};
  std::vector<std::shared_ptr<Route>> routes_;
  std::stop_source reloaded_;
  std::shared_ptr<SessionStore> store_;
};

// Servers, and the processes that use some of them.
class Simulator {
 public:
  static constexpr std::size_t kServerCount = 8;

  // The first `node_count` servers are in `node_list`.
  Simulator(std::uint64_t seed, std::size_t node_count);

  Process& start_process(Process::Kind kind) { return processes.emplace_back(*this, kind); }

  // Runs `body` as a fiber, then waits for all other fibers to finish.
  void run(const std::function<void()>& body);
  [[nodiscard]] bool is_stopping() const { return stopping_; }

  [[nodiscard]] Duration get_time() const { return scheduler.get_time(); }
  [[nodiscard]] std::string make_session_key(const Session& session) const;
  [[nodiscard]] std::string make_index_key(const Session& session) const;

  Scheduler scheduler;
  History history;
  Options options;
  const Keyring keys;
  std::deque<Server> servers;
  std::vector<std::size_t> node_list;
  std::deque<Process> processes;

  // The start times of the gates' last repair, and of their last complete repair.
  Duration repair_started_at{0};
  Duration complete_repair_started_at{0};

 private:
  bool stopping_ = false;
};

}  // namespace sessiongate::simulation
