#pragma once

#include <algorithm>
#include <boost/test/unit_test.hpp>

#include "lib/encoding/key_names.h"
#include "tests/simulation/simulator.h"

namespace sessiongate::simulation {

using std::chrono::milliseconds;
using std::chrono::minutes;
using std::chrono::seconds;
using Kind = Process::Kind;
using Delays = std::function<Delay(const NodeRequest&)>;

constexpr Duration kForever = std::chrono::hours(1);

inline Delays delay_writes(Duration delay, const std::string& key = {}) {
  return [=](const NodeRequest& request) {
    const auto matches_key = [&](const Write& write) { return write.key.starts_with(key); };
    return Delay{.request =
                     std::ranges::any_of(request.writes, matches_key) ? delay : Duration::zero()};
  };
}

inline Delays delay_replies(Duration delay, const std::string& key) {
  return [=](const NodeRequest& request) {
    return Delay{.reply =
                     request.writes.empty() && request.reads[0] == key ? delay : Duration::zero()};
  };
}

// A simulation in which the user "ann" has logged in.
class ScenarioFixture : public Simulator {
 public:
  explicit ScenarioFixture(std::size_t nodes = 3) : Simulator(1, nodes) {}

  void run_after_login(const std::function<void()>& body) {
    run([&] {
      log_in(start_handler());
      body();
    });
  }

  // Starts a process with no connections and no recorded node failures.
  Process& start_handler() { return start_process(Kind::kHandler); }

  Process& start_partitioned_handler(std::initializer_list<std::size_t> nodes) {
    Process& process = start_handler();
    for (const std::size_t node : nodes) process.get_route(node).partition_for(kForever);
    return process;
  }

  Process& start_gate_with_cached_session() {
    Process& gate = start_process(Kind::kGateNoRepair);
    while (!gate.get_store()->resolve_from_cache({cookie_})) {
      BOOST_TEST(check_session(gate) == "admitted");
      scheduler.sleep(milliseconds(100));
    }
    return gate;
  }

  void set_route_delays(Process& process, const Delays& delays) {
    for (const std::size_t node : node_list) process.get_route(node).set_delays(delays);
  }

  void log_in(Process& process) {
    set_current_session(
        std::get<CreatedSession>(process.get_store()->create_session({.user = "ann"}, {})));
  }

  // The other methods use this session from now on.
  void set_current_session(const CreatedSession& created) {
    cookie_ = "sessiongate=" + created.cookie_value;
    session_ = created.session;
    key_ = make_session_key(created.session);
  }

  bool write_test_data(Process& process) {
    return session_ && process.get_store()->write_data(*session_, "cart", "tea").index() == 0;
  }

  std::string check_session(Process& process) const {
    const std::array outcomes{"admitted", "no session", "unavailable"};
    return outcomes.at(process.get_store()->resolve_session({cookie_}).lookup.index());
  }

  // Returns whether the revocation was confirmed.
  bool log_out(Process& process) {
    return wait_for_revocation(process.get_store()->revoke_presented_sessions(cookie_));
  }

  bool wait_for_revocation(const RevocationResult& revocation) {
    scheduler.sleep(revocation.effective_after);
    return !revocation.unconfirmed;
  }

  [[nodiscard]] const std::string& get_session_key() const { return key_; }
  [[nodiscard]] std::string get_data_key() const {
    std::string key = key_;
    key[key.rfind(':') + 1] = static_cast<char>(RecordKind::kSessionData);
    return key;
  }
  [[nodiscard]] const std::string& get_cookie() const { return cookie_; }
  [[nodiscard]] const Session& get_session() const { return session_.value(); }
  std::string get_stored_value(std::size_t node) {
    return servers[node].get_item(key_).value_or(Item{}).value;
  }

 private:
  std::string cookie_;
  std::string key_;
  std::optional<Session> session_;
};

struct OneNode : ScenarioFixture {
  OneNode() : ScenarioFixture(1) {}
};

struct TwoNodes : ScenarioFixture {
  TwoNodes() : ScenarioFixture(2) {}
};

}  // namespace sessiongate::simulation
