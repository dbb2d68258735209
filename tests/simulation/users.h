#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/simulation/simulator.h"

namespace sessiongate::simulation {

// The optional invariants that apply under a run's fault profile.
struct Expectations {
  bool no_data_loss = false;
  bool always_available = false;
  bool meets_deadlines = false;  // No process is paused.
  Duration skew{0};              // The maximum difference between two clocks.
};

// Issues random store operations, and verifies every result against the invariants.
class Workload {
 public:
  Workload(Simulator& simulator, Expectations expected)
      : simulator_(simulator), expected_(expected) {}

  // One random operation.
  void run_random_operation(Process& process);
  void check_every_session(Process& process);

  void record_violation(const std::string& description);
  [[nodiscard]] const std::vector<std::string>& get_violations() const { return violations_; }

  // The count of each outcome, to show that the runs cover all of them.
  [[nodiscard]] const std::map<std::string, int>& get_outcome_counts() const {
    return outcome_counts_;
  }

 private:
  struct Revocation {
    Duration called_at;
    Duration returned_at;
    bool by_index;
  };

  // The model of one session, built from the results of store calls.
  struct Login {
    // The first login in the chain of predecessors.
    Login& get_original_login() {
      return predecessor != nullptr ? predecessor->get_original_login() : *this;
    }

    Session session;
    std::string cookie;
    Duration called_at;
    Duration returned_at;
    Duration last_allowed = called_at;
    Duration last_presented = returned_at;
    Login* predecessor = nullptr;
    int active_lookup_count = 0;
    bool may_be_revoked = false;
    std::optional<Revocation> revocation = {};
    bool family_may_be_revoked = false;  // These two are set on the original login.
    std::optional<Revocation> family_revocation = {};
    std::map<std::string, int> saved = {};  // Data, by name, whose write has returned.
    int write_count = 0;
    std::map<std::string, bool> being_written = {};
  };

  Login& pick_login();
  void log_in(Process& process);
  void step_up(Process& process, Login& old);
  void check_session(Process& process, Login& login, Activity activity);
  void verify_allowed_request(Login& login, Duration called_at, Duration presented);
  void log_out(Process& process, Login& login);
  void revoke_all_for_user(Process& process, const std::string& user);
  void record_revocation(const RevocationResult& revocation_result, Revocation revocation,
                         const std::vector<Login*>& logins);
  void write_data(Process& process, Login& login);
  void read_data(Process& process, Login& login);

  void verify_deadline(Duration called_at);
  [[nodiscard]] bool is_excepted(const Login& login, const Revocation& revocation) const;

  Simulator& simulator_;
  Expectations expected_;
  std::deque<Login> logins_;
  std::map<std::string, int> active_revocation_counts_;    // Calls in progress, by user.
  std::map<std::string, Duration> last_revocation_times_;  // When the last one returned.
  std::vector<std::string> violations_;
  std::map<std::string, int> outcome_counts_;
};

}  // namespace sessiongate::simulation
