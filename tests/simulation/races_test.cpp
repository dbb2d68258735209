#include "lib/replication/operation.h"
#include "tests/simulation/scenario_fixture.h"

// Interleavings that random runs seldom or never produce.

namespace sessiongate::simulation {

BOOST_FIXTURE_TEST_SUITE(races, ScenarioFixture)

BOOST_AUTO_TEST_CASE(cache_fill_started_before_logout_is_not_used_after_it) {
  run_after_login([&] {
    Process& gate = start_gate_with_cached_session();
    log_in(start_handler());
    set_route_delays(gate, delay_replies(milliseconds(180), get_session_key()));
    scheduler.spawn([&] { BOOST_TEST(check_session(gate) == "admitted"); });
    scheduler.sleep(milliseconds(20));
    BOOST_TEST(log_out(start_handler()));
    BOOST_TEST(check_session(gate) == "no session");
  });
}

BOOST_AUTO_TEST_CASE(lease_starts_at_invalidation_log_request_time) {
  run_after_login([&] {
    Process& gate = start_gate_with_cached_session();
    int request_count = 0;
    set_route_delays(gate, [&](const NodeRequest&) {
      return Delay{.reply = ++request_count <= 3 ? Duration(milliseconds(180)) : kForever};
    });
    while (request_count == 0) scheduler.sleep(milliseconds(1));
    scheduler.sleep(milliseconds(20));
    BOOST_TEST(log_out(start_handler()));
    BOOST_TEST(check_session(gate) == "unavailable");
    set_route_delays(gate, {});
  });
}

BOOST_AUTO_TEST_CASE(gate_reaching_only_node_that_missed_logout_gets_no_lease) {
  run_after_login([&] {
    Process& gate = start_gate_with_cached_session();
    Process& other = start_partitioned_handler({2});
    gate.get_route(0).partition_for(kForever);
    gate.get_route(1).partition_for(kForever);
    BOOST_TEST(log_out(other));
    for (int count = 0; count < 20; ++count) {
      BOOST_TEST(check_session(gate) == "unavailable");
      scheduler.sleep(milliseconds(100));
    }
  });
}

BOOST_AUTO_TEST_CASE(invalidation_is_published_only_after_tombstone_write) {
  run_after_login([&] {
    Process& gate = start_gate_with_cached_session();
    Process& slow = start_handler();
    set_route_delays(slow, delay_writes(milliseconds(180), get_session_key()));
    scheduler.spawn([&] {
      while (!is_stopping() && check_session(gate) == "admitted") scheduler.sleep(milliseconds(5));
    });
    BOOST_TEST(log_out(slow));
    BOOST_TEST(check_session(gate) == "no session");
  });
}

BOOST_AUTO_TEST_CASE(recreated_invalidation_log_invalidates_entire_cache) {
  run_after_login([&] {
    Process& gate = start_gate_with_cached_session();
    gate.pause_for(seconds(1));
    BOOST_TEST(log_out(start_handler()));
    for (Server& server : servers) server.flush();
    BOOST_TEST(check_session(start_handler()) ==
               "no session");  // The log is back at the gate's position.
    scheduler.sleep(seconds(1));
    for (int count = 0; count < 3; ++count) {
      BOOST_TEST(check_session(gate) == "no session");
      scheduler.sleep(milliseconds(100));
    }
  });
}

BOOST_FIXTURE_TEST_CASE(logout_requires_majority_in_each_step, TwoNodes) {
  run_after_login([&] {
    Process& process = start_handler();
    process.get_route(0).set_delays([&](const NodeRequest& request) {
      const bool is_log_request = request.reads.size() == 1;
      return Delay{.request = is_log_request ? kForever : Duration::zero()};
    });
    BOOST_TEST(!log_out(process));

    // The invalidation log can be written, but on one node the index cannot be read.
    log_in(start_handler());
    for (const std::string& key : servers[0].get_keys()) {
      if (key.find(":u") != std::string::npos) {
        servers[0].apply_write({Write::Verb::kSet, key, "junk", minutes(1)}, get_time());
      }
    }
    BOOST_TEST(!wait_for_revocation(start_handler().get_store()->revoke_all_for_user("ann")));

    log_in(start_handler());
    servers[0].reject_writes_to(get_session_key());
    BOOST_TEST(!log_out(start_handler()));
  });
}

BOOST_AUTO_TEST_CASE(refresh_applied_after_logout_keeps_tombstone) {
  run_after_login([&] {
    scheduler.sleep(minutes(2));
    Process& slow = start_handler();
    set_route_delays(slow, delay_writes(seconds(5), get_session_key()));
    BOOST_TEST(check_session(slow) == "unavailable");
    BOOST_TEST(log_out(start_handler()));
    const std::string tombstone = get_stored_value(0);
    scheduler.sleep(seconds(5));
    BOOST_TEST((get_stored_value(0) == tombstone));
  });
}

BOOST_FIXTURE_TEST_CASE(delayed_read_repair_does_not_replace_tombstone, TwoNodes) {
  run_after_login([&] {
    servers[1].flush();
    Process& slow = start_handler();
    set_route_delays(slow, delay_writes(minutes(19), get_session_key()));
    BOOST_TEST(check_session(slow) == "admitted");
    BOOST_TEST(log_out(start_handler()));
    scheduler.sleep(minutes(19) + seconds(1));
    BOOST_TEST(check_session(start_handler()) == "no session");
  });
}

BOOST_FIXTURE_TEST_CASE(cas_token_is_not_used_after_node_restart, OneNode) {
  run_after_login([&] {
    scheduler.sleep(minutes(2));
    Process& slow = start_handler();
    set_route_delays(slow, delay_replies(milliseconds(400), get_session_key()));
    scheduler.spawn([&] { BOOST_TEST(check_session(slow) != "admitted"); });
    scheduler.sleep(milliseconds(50));
    const std::uint64_t token = servers[0].get_item(get_session_key()).value_or(Item{}).cas;
    servers[0].restart();
    BOOST_TEST(log_out(start_handler()));
    BOOST_TEST(servers[0].get_item(get_session_key()).value_or(Item{}).cas == token);
    const std::string tombstone = get_stored_value(0);
    scheduler.sleep(seconds(1));
    BOOST_TEST((get_stored_value(0) == tombstone));
  });
}

BOOST_AUTO_TEST_CASE(lookup_past_deadline_writes_nothing_and_returns_unavailable) {
  run_after_login([&] {
    scheduler.sleep(minutes(2));
    const std::string before = get_stored_value(0);
    Process& process = start_handler();
    process.get_route(2).set_delays([&](const NodeRequest& request) {
      if (request.reads[0] == get_session_key()) process.pause_for(seconds(2));
      return Delay{};
    });
    BOOST_TEST(check_session(process) == "unavailable");
    scheduler.sleep(seconds(1));
    BOOST_TEST((get_stored_value(0) == before));
  });
}

BOOST_AUTO_TEST_CASE(user_revocation_covers_session_with_unconfirmed_logout) {
  run_after_login([&] {
    log_in(start_partitioned_handler({2}));
    Process& slow = start_handler();
    set_route_delays(slow, delay_writes(seconds(10), get_session_key()));
    BOOST_TEST(check_session(slow) == "admitted");  // Its read repair of node 2 is now in flight.
    BOOST_TEST(!log_out(start_partitioned_handler({1, 2})));
    BOOST_TEST(wait_for_revocation(
        start_partitioned_handler({1}).get_store()->revoke_all_for_user("ann")));
    scheduler.sleep(seconds(10));
    BOOST_TEST(check_session(start_partitioned_handler({0})) == "no session");
  });
}

BOOST_AUTO_TEST_CASE(in_flight_login_is_not_removed_as_orphan) {
  run_after_login([&] {
    Process& slow = start_handler();
    for (const std::size_t node : {1, 2})
      slow.get_route(node).set_delays(delay_writes(milliseconds(150)));
    bool stored = false;
    scheduler.spawn(
        [&] { stored = slow.get_store()->create_session({.user = "bob"}, {}).index() == 0; });
    for (int count = 0; count < 20; ++count) {
      BOOST_TEST(start_handler().get_store()->list_user_sessions("bob").index() == 0);
      scheduler.sleep(milliseconds(20));
    }
    BOOST_TEST(stored);
  });
}

BOOST_AUTO_TEST_CASE(repair_waits_for_process_with_open_circuit_breaker) {
  run_after_login([&] {
    Process& process = start_handler();
    process.get_route(0).partition_for(milliseconds(200));
    BOOST_TEST(check_session(process) == "admitted");
    scheduler.spawn([&] {
      scheduler.sleep(milliseconds(800));
      log_in(process);
      BOOST_TEST(get_stored_value(0).empty());
    });
    BOOST_TEST(start_handler().get_store()->repair_replicas({}).session_count == 2);
    BOOST_TEST(!get_stored_value(0).empty());
  });
}

BOOST_AUTO_TEST_CASE(idle_process_does_not_skip_node_after_repair) {
  run_after_login([&] {
    Process& process = start_handler();
    process.get_route(0).partition_for(milliseconds(200));
    BOOST_TEST(check_session(process) == "admitted");
    BOOST_TEST(start_handler().get_store()->repair_replicas({}).is_complete());
    process.get_route(0).set_delays(
        [](const NodeRequest&) { return Delay{.reply = milliseconds(30)}; });
    scheduler.spawn(
        [&] { BOOST_TEST(process.get_store()->list_user_sessions("bob").index() == 0); });
    scheduler.sleep(milliseconds(1));  // That call is now probing the node.
    log_in(process);
    BOOST_TEST(!get_stored_value(0).empty());
    scheduler.sleep(seconds(1));
  });
}

BOOST_AUTO_TEST_CASE(hung_node_delays_gate_by_one_node_timeout) {
  options.cache_sessions = 0;
  run_after_login([&] {
    Process& gate = start_process(Kind::kGateNoRepair);
    servers[0].hang();
    std::vector<Duration> waits;
    for (int count = 0; count < 100; ++count) {
      const Duration start = get_time();
      BOOST_TEST(check_session(gate) == "admitted");
      if (get_time() - start > milliseconds(50)) waits.push_back(get_time() - start);
      scheduler.sleep(milliseconds(50));
    }
    BOOST_TEST((waits.size() == 1 && waits[0] < milliseconds(300)));
  });
}

BOOST_AUTO_TEST_CASE(operation_timeout_marks_no_node_as_failed) {
  run_after_login([&] {
    Process& process = start_handler();
    set_route_delays(process, [](const NodeRequest&) { return Delay{.reply = milliseconds(180)}; });
    const std::vector<CounterChange> change{{"contended", 1, minutes(1)}};
    scheduler.spawn([this, change, &concurrent_writer = start_handler()] {
      while (!is_stopping())
        BOOST_TEST(concurrent_writer.get_store()->update_counters(change).index() == 0);
    });
    BOOST_TEST(std::holds_alternative<Unavailable>(process.get_store()->update_counters(change)));
    for (const NodeHealth& node : process.get_store()->get_node_health()) BOOST_TEST(!node.failure);
    BOOST_TEST(check_session(process) == "admitted");
  });
}

BOOST_AUTO_TEST_CASE(process_with_fast_clock_does_not_delete_session) {
  run_after_login([&] {
    const auto sessions = std::get<0>(start_handler().get_store()->list_user_sessions("ann"));
    scheduler.sleep(
        std::chrono::floor<Duration>(sessions.at(0).expires() - start_handler().get_wall_time()) -
        seconds(2));
    Process& fast_clock_process = start_handler();
    fast_clock_process.set_skew(seconds(4));
    BOOST_TEST(check_session(fast_clock_process) == "no session");
    BOOST_TEST(check_session(start_handler()) == "admitted");
  });
}

BOOST_FIXTURE_TEST_CASE(reconnection_for_another_record_invalidates_cas_token, OneNode) {
  run_after_login([&] {
    Cluster cluster(options, keys, start_handler(),
                    {std::make_shared<Route>(servers[0], scheduler)});
    Operation operation(cluster, 1);
    ReplicaSet record(get_session_key(), Placement::make_single_node(0));
    ReplicaSet other("other", Placement::make_single_node(0));
    operation.exchange_records(record);
    servers[0].restart();
    BOOST_TEST(log_out(start_handler()));
    const std::string tombstone = get_stored_value(0);
    operation.exchange_records(other);
    record.queue_conditional_write(0, "live", minutes(1));
    BOOST_TEST((operation.exchange_records(record) && get_stored_value(0) == tombstone));
  });
}

BOOST_AUTO_TEST_CASE(revoked_session_on_stale_node_does_not_count_towards_limit) {
  options.max_sessions_per_user = 2;
  run_after_login([&] {
    log_in(start_handler());
    BOOST_TEST(log_out(start_partitioned_handler({2})));
    log_in(start_handler());
    BOOST_TEST(std::get<0>(start_handler().get_store()->list_user_sessions("ann")).size() == 2);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::simulation
