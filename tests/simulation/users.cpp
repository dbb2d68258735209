#include "tests/simulation/users.h"

#include <algorithm>
#include <utility>

namespace sessiongate::simulation {
namespace {

constexpr Duration kRefreshMargin = std::chrono::seconds(1);

}  // namespace

void Workload::run_random_operation(Process& process) {
  Scheduler& scheduler = simulator_.scheduler;
  const std::uint64_t choice = scheduler.sample_below(100);
  if (choice < 14 || logins_.empty()) {
    log_in(process);
  } else if (choice < 18) {
    log_out(process, pick_login());
  } else if (choice < 19) {
    revoke_all_for_user(process, std::string(pick_login().session.user()));
  } else if (choice < 26) {
    write_data(process, pick_login());
  } else if (choice < 30) {
    read_data(process, pick_login());
  } else if (choice < 33) {
    step_up(process, pick_login());
  } else {
    check_session(process, pick_login(),
                  scheduler.sample_one_in(6) ? Activity::kPassive : Activity::kRefresh);
  }
}

void Workload::check_every_session(Process& process) {
  // By index, because other fibers append logins concurrently.
  for (std::size_t remaining = logins_.size(); remaining > 0; --remaining) {
    Login& login = logins_[remaining - 1];
    check_session(process, login, Activity::kPassive);
    if (!login.saved.empty()) read_data(process, login);
  }
}

void Workload::record_violation(const std::string& description) {
  violations_.push_back(description + ", at " + std::to_string(simulator_.get_time().count()) +
                        " us");
}

// Prefers recent logins, so that operations overlap and older sessions become idle.
Workload::Login& Workload::pick_login() {
  const std::size_t recent = std::min<std::size_t>(4, logins_.size());
  const std::size_t candidate_count =
      simulator_.scheduler.sample_one_in(6) ? logins_.size() : recent;
  return logins_[logins_.size() - 1 - simulator_.scheduler.sample_below(candidate_count)];
}

void Workload::log_in(Process& process) {
  const std::string user = "user" + std::to_string(simulator_.scheduler.sample_below(8));
  const Duration called_at = simulator_.get_time();
  const auto result = process.get_store()->create_session({.user = user}, {});
  verify_deadline(called_at);
  const bool raced =
      active_revocation_counts_[user] > 0 || last_revocation_times_[user] >= called_at;
  if (const auto* created = std::get_if<CreatedSession>(&result)) {
    logins_.push_back({.session = created->session,
                       .cookie = "sessiongate=" + created->cookie_value,
                       .called_at = called_at,
                       .returned_at = simulator_.get_time(),
                       .family_may_be_revoked = raced});
  } else if (expected_.always_available && !raced) {
    record_violation("one fault stopped a login");
  }
}

void Workload::step_up(Process& process, Login& old) {
  old.may_be_revoked = true;
  const std::map<std::string, int> saved = old.saved;
  const Duration called_at = simulator_.get_time();
  const auto result = process.get_store()->replace_session(old.session.identity(), {},
                                                           {.predecessor = &old.session});
  const auto* created = std::get_if<CreatedSession>(&result);
  ++outcome_counts_[created != nullptr ? "replaced" : "not replaced"];
  if (created == nullptr) return;
  logins_.push_back({.session = created->session,
                     .cookie = "sessiongate=" + created->cookie_value,
                     .called_at = called_at,
                     .returned_at = simulator_.get_time(),
                     .predecessor = &old,
                     .saved = saved,
                     .write_count = old.write_count,
                     .being_written = old.being_written});
  if (created->replaced.unconfirmed) return;
  simulator_.scheduler.sleep(created->replaced.effective_after);
  if (!old.revocation)
    old.revocation = {
        .called_at = called_at, .returned_at = simulator_.get_time(), .by_index = false};
}

void Workload::check_session(Process& process, Login& login, Activity activity) {
  const SessionLimits& limits = simulator_.options.limits;
  const Duration called_at = simulator_.get_time();
  const Duration min_expiry = std::min(login.last_allowed + limits.idle_timeout,
                                       login.get_original_login().called_at + limits.max_lifetime);
  const int refresh_count = activity == Activity::kRefresh ? 1 : 0;
  const std::shared_ptr<SessionStore> store = process.get_store();
  const SessionLookupRequest request{.cookie_header = login.cookie, .activity = activity};

  login.active_lookup_count += refresh_count;
  const SessionLookupResult result = store->resolve_session(request);
  login.active_lookup_count -= refresh_count;
  const Duration presented =
      login.active_lookup_count > 0 ? simulator_.get_time() : login.last_presented;
  if (refresh_count > 0) login.last_presented = simulator_.get_time();
  verify_deadline(called_at);

  const bool may_be_revoked =
      login.may_be_revoked || login.get_original_login().family_may_be_revoked;
  if (const auto* session = std::get_if<Session>(&result.lookup)) {
    ++outcome_counts_[simulator_.get_time() == called_at ? "admitted from memory"
                                                         : "admitted by the store"];
    if (session->id() != login.session.id()) record_violation("a cookie gave another's session");
    verify_allowed_request(login, called_at, presented);
    if (refresh_count > 0) login.last_allowed = std::max(login.last_allowed, called_at);
    if (result.ttl > Duration::zero()) {
      // Reusing the result until its `ttl` ends must be as safe as another lookup.
      const Duration last = result.ttl - Duration(1);
      simulator_.scheduler.schedule_after(last, [this, &login, presented = simulator_.get_time()] {
        verify_allowed_request(login, simulator_.get_time(), presented);
      });
    }
  } else if (std::holds_alternative<Unavailable>(result.lookup)) {
    ++outcome_counts_["unavailable"];
    // Repair does not replicate an expired session, so its quorum read may stay inconclusive.
    const bool live = !may_be_revoked && called_at < min_expiry;
    if (expected_.always_available && live) record_violation("one fault stopped a check");
  } else if (may_be_revoked) {
    ++outcome_counts_["ended"];
  } else if (simulator_.get_time() + expected_.skew >= min_expiry) {
    ++outcome_counts_["expired"];
  } else {
    ++outcome_counts_["lost"];
    if (expected_.no_data_loss) record_violation("a live session was lost");
  }
}

void Workload::verify_allowed_request(Login& login, Duration called_at, Duration presented) {
  const SessionLimits& limits = simulator_.options.limits;
  if (called_at > login.get_original_login().returned_at + limits.max_lifetime + expected_.skew) {
    record_violation("a session outlived its lifetime");
  }
  if (called_at > presented + limits.idle_timeout + kRefreshMargin + expected_.skew) {
    record_violation("a session outlived its idle timeout");
  }
  // The revocation of all of a user's sessions also covers their later successors.
  const std::optional<Revocation>& revocation =
      login.revocation ? login.revocation : login.get_original_login().family_revocation;
  if (!revocation || called_at < revocation->returned_at) return;
  bool excepted = false;
  for (const Login* ancestor = &login; ancestor != nullptr; ancestor = ancestor->predecessor) {
    excepted = excepted || is_excepted(*ancestor, *revocation);
  }
  if (excepted) {
    ++outcome_counts_["revived by a late write-back"];
  } else {
    record_violation("a logout came undone");
  }
}

void Workload::log_out(Process& process, Login& login) {
  login.get_original_login().family_may_be_revoked = true;
  const Duration called_at = simulator_.get_time();
  const std::shared_ptr<SessionStore> store = process.get_store();
  const RevocationResult revocation_result = simulator_.scheduler.sample_one_in(4)
                                                 ? store->revoke_by_id(login.session.id())
                                                 : store->revoke_presented_sessions(login.cookie);
  record_revocation(revocation_result,
                    {.called_at = called_at, .returned_at = {}, .by_index = false}, {&login});
}

void Workload::revoke_all_for_user(Process& process, const std::string& user) {
  std::vector<Login*> covered;
  for (Login& login : logins_) {
    if (login.session.user() != user) continue;
    login.get_original_login().family_may_be_revoked = true;
    covered.push_back(&login);
  }
  const Duration called_at = simulator_.get_time();
  ++active_revocation_counts_[user];
  const RevocationResult revocation_result = process.get_store()->revoke_all_for_user(user);
  --active_revocation_counts_[user];
  last_revocation_times_[user] = simulator_.get_time();
  record_revocation(revocation_result,
                    {.called_at = called_at, .returned_at = {}, .by_index = true}, covered);
}

void Workload::record_revocation(const RevocationResult& revocation_result, Revocation revocation,
                                 const std::vector<Login*>& logins) {
  verify_deadline(revocation.called_at);
  ++outcome_counts_[revocation_result.unconfirmed ? "unconfirmed logout" : "confirmed logout"];
  if (revocation_result.unconfirmed) return;
  simulator_.scheduler.sleep(revocation_result.effective_after);
  revocation.returned_at = simulator_.get_time();
  for (Login* const login : logins) {
    if (!login->revocation) login->revocation = revocation;
    if (revocation.by_index && !login->family_revocation) login->family_revocation = revocation;
  }
  for (Process& process : simulator_.processes) {
    simulator_.scheduler.spawn([this, &process, login = logins.back()] {
      check_session(process, *login, Activity::kPassive);
    });
  }
}

void Workload::write_data(Process& process, Login& login) {
  const std::string name = "name" + std::to_string(simulator_.scheduler.sample_below(3));
  if (std::exchange(login.being_written[name], true)) return;
  const int value = ++login.write_count;
  const Duration called_at = simulator_.get_time();
  const DataWriteResult written =
      process.get_store()->write_data(login.session, name, std::to_string(value));
  verify_deadline(called_at);
  // An unconfirmed write may be applied at any time, so its name is not written again.
  if (!std::holds_alternative<std::monostate>(written)) return;
  login.saved[name] = value;
  login.being_written[name] = false;
}

void Workload::read_data(Process& process, Login& login) {
  const std::map<std::string, int> saved = login.saved;
  const Duration called_at = simulator_.get_time();
  DataReadResult read = process.get_store()->read_data(login.session);
  verify_deadline(called_at);
  auto* const values = std::get_if<std::map<std::string, std::string>>(&read);
  if (values == nullptr) return;
  verify_allowed_request(login, called_at, simulator_.get_time());
  for (const auto& [name, value] : saved) {
    ++outcome_counts_["value read"];
    if (expected_.no_data_loss && std::stoi("0" + (*values)[name]) < value) {
      record_violation("a saved value was lost");
    }
  }
}

void Workload::verify_deadline(Duration called_at) {
  if (expected_.meets_deadlines && simulator_.get_time() - called_at > simulator_.options.timeout) {
    record_violation("a call outlasted its deadline");
  }
}

// A read repair that started before the logout returned, and was applied after a node had lost
// data.
bool Workload::is_excepted(const Login& login, const Revocation& revocation) const {
  const History& history = simulator_.history;
  const std::string key = simulator_.make_session_key(login.session);
  const std::string index_key = simulator_.make_index_key(login.session);
  return std::ranges::any_of(history.writes, [&](const History::AppliedWrite& write) {
    const Duration started_at = write.sent_at - simulator_.options.timeout;  // At the earliest.
    const bool is_read_repair = (write.key == key && write.verb == Write::Verb::kAdd) ||
                                (write.key == index_key && revocation.by_index);
    return is_read_repair && started_at < revocation.returned_at &&
           write.applied_at > revocation.called_at &&
           std::ranges::any_of(history.data_loss_times, [&](Duration loss) {
             return loss > started_at && loss < std::max(write.applied_at, revocation.returned_at);
           });
  });
}

}  // namespace sessiongate::simulation
