#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "lib/replication/node.h"
#include "tests/simulation/scheduler.h"

namespace sessiongate::simulation {

// The writes and data losses of all nodes, to identify the documented exceptions to the invariants.
struct History {
  struct AppliedWrite {
    std::string key;
    Write::Verb verb;
    Duration sent_at;
    Duration applied_at;
  };

  std::vector<AppliedWrite> writes;
  std::vector<Duration> data_loss_times;
};

// A simulated memcached process.
class Server {
 public:
  Server(std::string name, Scheduler& scheduler, History& history)
      : name_(std::move(name)), scheduler_(scheduler), history_(history) {}

  [[nodiscard]] const std::string& get_name() const { return name_; }
  [[nodiscard]] bool is_alive() const { return alive_; }
  [[nodiscard]] bool is_hung() const { return hung_; }
  // Changes with every restart. A connection is valid for one incarnation.
  [[nodiscard]] int get_incarnation() const { return incarnation_; }

  void kill();
  void start() { alive_ = true; }
  void restart();
  void hang() { hung_ = true; }
  // Ends a hang. The queued requests run in random order.
  void resume();
  void flush();
  void evict(const std::string& key);
  // As when its size class is full.
  void reject_writes_to(std::string key) { rejected_key_ = std::move(key); }

  // Runs `work` now or, if the server is hung, once it resumes or is killed.
  void run_or_enqueue(std::function<void()> work);

  void apply_write(const Write& write, Duration sent_at);
  [[nodiscard]] std::optional<Item> get_item(std::string_view key);
  [[nodiscard]] std::vector<std::string> get_keys() const;

 private:
  struct Entry {
    Item item;
    Duration expires;
  };

  std::string name_;
  Scheduler& scheduler_;
  History& history_;
  bool alive_ = true;
  bool hung_ = false;
  int incarnation_ = 1;
  std::string rejected_key_;
  std::uint64_t last_cas_ = 0;
  std::map<std::string, Entry, std::less<>> entries_;
  std::vector<std::function<void()>> backlog_;
};

}  // namespace sessiongate::simulation
