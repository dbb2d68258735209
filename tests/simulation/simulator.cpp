#include "tests/simulation/simulator.h"

#include <algorithm>
#include <utility>

#include "lib/encoding/key_names.h"
#include "lib/encoding/session_record.h"
#include "lib/session/environment.h"

namespace sessiongate::simulation {
namespace {

// Keys determine placement, so they too must be derived from `seed`.
Keyring make_seeded_keyring(std::uint64_t seed) {
  std::string secret = std::to_string(seed);
  secret.resize(32, '.');
  const std::string text = to_base64(secret);
  return Keyring::parse("sessiongate-keys 1\nlasting " + text + "\nkey 1 " + text + "\nseal-with 1",
                        "simulated");
}

}  // namespace

Process::Process(Simulator& simulator, Kind kind) : simulator_(simulator), kind_(kind) {
  for (Server& server : simulator.servers) {
    routes_.push_back(std::make_shared<Route>(server, simulator.scheduler));
  }
  reload();
  if (kind == Kind::kHandler) return;
  spawn_periodic_task(&SessionStore::renew_lease);
  spawn_periodic_task(&SessionStore::check_nodes);
  if (kind == Kind::kGate)
    spawn_periodic_task([this](SessionStore& store) { return repair_if_due(store); });
}

void Process::reload() {
  Environment environment{.keys = simulator_.keys, .nodes = {}, .clock = this};
  for (const std::size_t server : simulator_.node_list)
    environment.nodes.push_back(routes_[server]);
  environment.generate_id = [this] {
    SessionId id{};
    std::ranges::generate(id, [this] { return simulator_.scheduler.sample_below(256); });
    return id;
  };
  std::exchange(reloaded_, {}).request_stop();
  store_ = std::make_shared<SessionStore>(simulator_.options,
                                          kind_ == Kind::kHandler
                                              ? SessionStore::MaintenanceMode::kInline
                                              : SessionStore::MaintenanceMode::kCaller,
                                          std::move(environment));
}

void Process::pause_for(Duration duration) { paused_until_ = simulator_.get_time() + duration; }

WallTime Process::get_wall_time() {
  return WallTime(std::chrono::years(60)) + wait_and_get_time() + skew_;
}

Uptime Process::get_uptime() { return wait_and_get_time(); }

void Process::sleep(Duration duration) { simulator_.scheduler.sleep(duration); }

void Process::spawn_periodic_task(std::function<Duration(SessionStore&)> step) {
  simulator_.scheduler.spawn([this, step = std::move(step)] {
    while (!simulator_.is_stopping()) sleep(step(*get_store()));
  });
}

Duration Process::repair_if_due(SessionStore& store) {
  Duration started_at{
      0};  // Not the time of the call, which may block on the node that needs repair.
  const auto record_start = [&](const RepairProgress&) {
    if (started_at == Duration::zero()) started_at = simulator_.get_time();
    simulator_.repair_started_at = std::max(simulator_.repair_started_at, started_at);
  };
  const auto report =
      store.repair_if_due({.on_progress = record_start, .stop = reloaded_.get_token()});
  if (report && report->is_complete()) {
    simulator_.complete_repair_started_at =
        std::max(simulator_.complete_repair_started_at, started_at);
  }
  return std::chrono::seconds(1);
}

Duration Process::wait_and_get_time() {
  if (simulator_.get_time() < paused_until_) sleep(paused_until_ - simulator_.get_time());
  return simulator_.get_time();
}

Simulator::Simulator(std::uint64_t seed, std::size_t node_count)
    : scheduler(seed), keys(make_seeded_keyring(seed)) {
  options.cookie.secure = false;
  for (std::size_t index = 0; index < kServerCount; ++index) {
    servers.emplace_back("node" + std::to_string(index), scheduler, history);
    if (index < node_count) node_list.push_back(index);
  }
}

void Simulator::run(const std::function<void()>& body) {
  scheduler.spawn([&] {
    body();
    stopping_ = true;
  });
  scheduler.run();
}

std::string Simulator::make_session_key(const Session& session) const {
  return KeyNames(options.key_namespace, keys).make_key(RecordKind::kSession, session.state().id);
}

std::string Simulator::make_index_key(const Session& session) const {
  return KeyNames(options.key_namespace, keys)
      .make_key(RecordKind::kUserIndex, session.state().user_hash);
}

}  // namespace sessiongate::simulation
