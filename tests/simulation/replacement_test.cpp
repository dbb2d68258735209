#include <utility>

#include "tests/simulation/scenario_fixture.h"

// Replacement of a session by a successor.

namespace sessiongate::simulation {
namespace {

using Values = std::map<std::string, std::string>;

struct ReplacementFixture : ScenarioFixture {
  // Returns std::nullopt on failure.
  std::optional<CreatedSession> step_up(Process& process, std::function<bool()> confirm = {}) {
    const Session old = get_session();
    const auto outcome =
        process.get_store()->replace_session(old.identity(), {.second_factor = true},
                                             {.predecessor = &old, .confirm = std::move(confirm)});
    const auto* created = std::get_if<CreatedSession>(&outcome);
    return created != nullptr ? std::optional(*created) : std::nullopt;
  }

  std::size_t count_user_sessions() {
    return std::get<0>(start_handler().get_store()->list_user_sessions("ann")).size();
  }

  // Each can run in any process.
  std::vector<std::function<RevocationResult(SessionStore&)>> make_revocation_functions() {
    return {[](SessionStore& store) { return store.revoke_all_for_user("ann"); },
            [](SessionStore& store) { return store.revoke_all_sessions(); },
            [this](SessionStore& store) { return store.revoke_session(get_session()); },
            [this](SessionStore& store) { return store.revoke_by_id(get_session().id()); }};
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(replacement, ReplacementFixture)

BOOST_AUTO_TEST_CASE(revocation_covers_successor_created_before_tombstone_write) {
  run_after_login([&] {
    for (const auto& revoke : make_revocation_functions()) {
      log_in(start_handler());
      Process& slow = start_handler();
      bool replaced = false;
      bool started = false;
      set_route_delays(slow, [&](const NodeRequest& request) {
        const Delay write_delay = delay_writes(milliseconds(150), get_session_key())(request);
        if (write_delay.request > Duration::zero() && !std::exchange(started, true)) {
          scheduler.spawn([&] { replaced = step_up(start_handler()).has_value(); });
        }
        return write_delay;
      });
      BOOST_TEST(wait_for_revocation(revoke(*slow.get_store())));
      BOOST_TEST(replaced);
      BOOST_TEST(count_user_sessions() == 0);
    }
  });
}

BOOST_AUTO_TEST_CASE(successor_stored_after_revocation_is_rolled_back) {
  run_after_login([&] {
    for (const auto& revoke : make_revocation_functions()) {
      log_in(start_handler());
      Process& slow = start_handler();
      set_route_delays(slow, delay_writes(milliseconds(150)));
      scheduler.spawn(
          [&] { BOOST_TEST(wait_for_revocation(revoke(*start_handler().get_store()))); });
      BOOST_TEST(!step_up(slow));
      scheduler.sleep(seconds(1));
      BOOST_TEST(count_user_sessions() == 0);
    }
  });
}

BOOST_AUTO_TEST_CASE(user_revocation_finds_successor_after_empty_first_index_read) {
  run_after_login([&] {
    BOOST_TEST(log_out(start_handler()));
    log_in(start_partitioned_handler({0}));
    Process& slow = start_partitioned_handler({2});
    bool first = true;
    slow.get_route(1).set_delays([&](const NodeRequest&) {
      return Delay{.request = milliseconds(std::exchange(first, false) ? 500 : 0)};
    });
    Process& other = start_partitioned_handler({1});
    BOOST_TEST(other.get_store()->list_user_sessions("bob").index() == 0);  // It now skips node 1.
    scheduler.spawn([&] {
      scheduler.sleep(milliseconds(250));  // Node 0 has responded.
      BOOST_TEST(check_session(start_handler()) ==
                 "admitted");  // Read repair restores it on node 0.
      BOOST_TEST(step_up(other).has_value());
      BOOST_TEST(check_session(start_handler()) ==
                 "no session");  // Removes it from node 1's index.
    });
    BOOST_TEST(wait_for_revocation(slow.get_store()->revoke_all_for_user("ann")));
    BOOST_TEST(count_user_sessions() == 0);
  });
}

BOOST_AUTO_TEST_CASE(user_revocation_finds_session_replaced_during_each_index_read) {
  run_after_login([&] {
    BOOST_TEST(log_out(start_handler()));
    log_in(start_partitioned_handler({0}));
    Process& slow = start_partitioned_handler({2});
    const auto delay_nth_request = [](int number, Duration delay) {
      return [=](const NodeRequest&) mutable {
        return Delay{.request = --number == 0 ? delay : Duration::zero()};
      };
    };
    slow.get_route(1).set_delays(delay_nth_request(1, milliseconds(500)));
    slow.get_route(0).set_delays(delay_nth_request(2, milliseconds(250)));
    const std::array others{&start_partitioned_handler({1}), &start_partitioned_handler({0})};
    for (Process* other : others)
      BOOST_TEST(other->get_store()->list_user_sessions("bob").index() == 0);
    int replaced = 0;
    scheduler.spawn([&] {
      // Each time, one node has already responded and the other misses the successor.
      for (Process* other : others) {
        scheduler.sleep(milliseconds(260));
        BOOST_TEST(check_session(start_handler()) == "admitted");
        const CreatedSession next = step_up(*other).value();
        BOOST_TEST(check_session(start_handler()) == "no session");
        set_current_session(next);
        ++replaced;
      }
    });
    BOOST_TEST(wait_for_revocation(slow.get_store()->revoke_all_for_user("ann")));
    BOOST_TEST(replaced == 2);
    BOOST_TEST(check_session(start_handler()) == "no session");
  });
}

BOOST_AUTO_TEST_CASE(revocation_terminates_under_continuous_logins) {
  run_after_login([&] {
    scheduler.spawn([this, &busy = start_handler()] {
      while (!is_stopping()) {
        static_cast<void>(busy.get_store()->create_session({.user = "ann"}, {}));
        scheduler.sleep(milliseconds(60));
      }
    });
    Process& slow = start_handler();
    set_route_delays(slow, [&](const NodeRequest& request) {
      const bool is_index_request =
          request.reads.size() == 1 && request.reads[0] == make_index_key(get_session());
      return Delay{.request = milliseconds(is_index_request ? 150 : 0)};
    });
    BOOST_TEST(wait_for_revocation(slow.get_store()->revoke_all_for_user("ann")));
    BOOST_TEST(check_session(start_handler()) == "no session");
  });
}

BOOST_AUTO_TEST_CASE(successor_inherits_data_and_remaining_lifetime) {
  options.limits = {.idle_timeout = minutes(20), .max_lifetime = minutes(20)};
  run_after_login([&] {
    BOOST_TEST(write_test_data(start_handler()));
    scheduler.sleep(minutes(15));
    const CreatedSession next = step_up(start_handler()).value();
    BOOST_TEST((next.replaced.session_count == 1 && wait_for_revocation(next.replaced)));
    BOOST_TEST(check_session(start_handler()) == "no session");
    BOOST_TEST(log_out(start_handler()));  // The old cookie does not revoke the successor.
    BOOST_TEST((std::get<Values>(start_handler().get_store()->read_data(next.session)) ==
                Values{{"cart", "tea"}}));
    BOOST_TEST((next.session.expires() == get_session().created() + minutes(20)));
    BOOST_TEST(!step_up(start_handler()));
    BOOST_TEST(count_user_sessions() == 1);
  });
}

BOOST_AUTO_TEST_CASE(failed_replacement_keeps_only_old_session) {
  run_after_login([&] {
    BOOST_TEST(!step_up(start_handler(), [] { return false; }));
    BOOST_TEST(count_user_sessions() == 1);

    for (const std::size_t node : node_list)
      servers[node].reject_writes_to(make_index_key(get_session()));
    const auto outcome = start_handler().get_store()->replace_session(
        {.user = "ann"}, {}, {.cookie_header = get_cookie()});
    BOOST_TEST(std::holds_alternative<Unavailable>(outcome));
    BOOST_TEST(check_session(start_handler()) == "admitted");
  });
}

BOOST_AUTO_TEST_CASE(replacement_at_session_limit_evicts_no_other_session) {
  options.max_sessions_per_user = 2;
  run_after_login([&] {
    const std::string oldest = get_session().id();
    log_in(start_handler());
    const CreatedSession next = step_up(start_handler()).value();
    const std::string header = "sessiongate=" + next.cookie_value;
    BOOST_TEST(start_handler()
                   .get_store()
                   ->replace_session({.user = "ann"}, {}, {.cookie_header = header})
                   .index() == 0);
    const auto sessions = std::get<0>(start_handler().get_store()->list_user_sessions("ann"));
    BOOST_TEST((sessions.size() == 2 && sessions[0].id() == oldest));
  });
}

BOOST_AUTO_TEST_CASE(only_confirmed_login_at_session_limit_evicts_oldest_session) {
  options.max_sessions_per_user = 1;
  run_after_login([&] {
    for (const bool confirmed : {false, true}) {
      const auto confirm_slowly = [&] {
        scheduler.sleep(2 * options.timeout);
        return confirmed;
      };
      const auto outcome = start_handler().get_store()->replace_session(
          {.user = "ann"}, {}, {.confirm = confirm_slowly});
      BOOST_TEST(std::holds_alternative<CreatedSession>(outcome) == confirmed);
      BOOST_TEST(check_session(start_handler()) == (confirmed ? "no session" : "admitted"));
      BOOST_TEST(count_user_sessions() == 1);
    }
  });
}

BOOST_AUTO_TEST_CASE(replaced_session_does_not_count_towards_limit) {
  options.max_sessions_per_user = 3;
  run_after_login([&] {
    log_in(start_handler());
    set_current_session(step_up(start_handler()).value());
    Process& slow_clock_process = start_handler();
    slow_clock_process.set_skew(-seconds(4));
    log_in(slow_clock_process);
    BOOST_TEST(count_user_sessions() == 3);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::simulation
