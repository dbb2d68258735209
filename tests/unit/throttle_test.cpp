#include "module/authn/throttle/throttle.h"

#include <boost/test/unit_test.hpp>

#include "tests/support/gate.h"
#include "tests/support/users.h"

namespace sessiongate::test {
namespace {

constexpr std::string_view kSharedAddress = "192.0.2.1";

struct ThrottleFixture : UserStoreFixture {
  // Submits `attempt_count` wrong passwords, alternating between two gates. Returns how many the
  // throttle allowed.
  int try_wrong_passwords(int attempt_count, const LoginAttempt& attempt) {
    int allowed_count = 0;
    for (; attempt_count > 0; --attempt_count) {
      Throttle& gate = ++request_count % 2 == 0 ? throttle : other_gate;
      const auto decision = gate.begin_attempt(attempt);
      BOOST_TEST_REQUIRE(!std::holds_alternative<Unavailable>(decision));
      if (const auto* reservation = std::get_if<Reservation>(&decision)) {
        gate.record_failure(*reservation);
        ++allowed_count;
      }
    }
    return allowed_count;
  }

  bool try_correct_password(const LoginAttempt& attempt) {
    const auto decision = throttle.begin_attempt(attempt);
    const auto* reservation = std::get_if<Reservation>(&decision);
    if (reservation != nullptr) throttle.record_success(attempt, *reservation);
    return reservation != nullptr;
  }

  int try_from_many_addresses(std::string_view user) {
    int allowed_count = 0;
    for (int host = 1; host <= 40; ++host)
      allowed_count += try_wrong_passwords(1, {user, "198.51.100." + std::to_string(host), {}});
    return allowed_count;
  }

  // Returns how many wrong passwords for `count` new names from kSharedAddress the throttle
  // allowed.
  int spray_names(int count) {
    int allowed_count = 0;
    for (; count > 0; --count)
      allowed_count +=
          try_wrong_passwords(1, {"victim" + std::to_string(request_count), kSharedAddress});
    return allowed_count;
  }

  // `cookie` must outlive the result. The user's current password fingerprint is "current".
  LoginAttempt make_attempt(std::string_view user, std::string_view address,
                            std::string_view cookie) {
    return {user, address, cookie, [this] {
              ++lookup_count;
              return std::optional<std::string>("current");
            }};
  }

  std::string issue_cookie(std::string_view user, std::string_view cookie = {}) const {
    return throttle.add_password_entry(cookie, user, "current");
  }

  int lookup_count = 0;
  Keyring fixed_keys =
      Keyring::load(temp_directory.write("fixed.key", make_fixed_key_file(), 0600));
  std::unique_ptr<SessionStore> other_sessions = open_store();
  Throttle throttle{{}, *sessions, fixed_keys};
  Throttle other_gate{{}, *other_sessions, fixed_keys};
  int request_count = 0;
};

BOOST_FIXTURE_TEST_SUITE(login_throttle, ThrottleFixture)

BOOST_AUTO_TEST_CASE(throttled_pair_does_not_block_other_address_or_user) {
  BOOST_TEST(try_wrong_passwords(100, {"ann", "192.0.2.1", {}}) == 10);
  BOOST_TEST(try_correct_password({"ann", "192.0.2.2", {}}));
  BOOST_TEST(try_correct_password({"bob", "192.0.2.1", {}}));
}

BOOST_AUTO_TEST_CASE(equivalent_names_and_addresses_share_one_limit) {
  BOOST_TEST(try_wrong_passwords(10, {"ann", "192.0.2.1", {}}) == 10);
  BOOST_TEST(try_wrong_passwords(1, {" Ａnn ", "::ffff:192.0.2.1", {}}) == 0);

  BOOST_TEST(try_wrong_passwords(10, {"bob", "2001:db8:0:1::1", {}}) == 10);
  BOOST_TEST(try_wrong_passwords(1, {"bob", "2001:DB8:0:1:ffff::2", {}}) == 0);
  BOOST_TEST(try_wrong_passwords(1, {"bob", "2001:db8:0:2::1", {}}) == 1);
}

BOOST_AUTO_TEST_CASE(password_spraying_reaches_per_address_limit) {
  BOOST_TEST(spray_names(120) == 100);
  BOOST_TEST(try_correct_password(make_attempt("ann", kSharedAddress, issue_cookie("ann"))));
}

BOOST_AUTO_TEST_CASE(typos_followed_by_success_do_not_accumulate_for_an_address) {
  for (int index = 0; index < 500; ++index) {
    const std::string user = make_user_name(index);
    if (index % 4 == 0)
      BOOST_TEST_REQUIRE(try_wrong_passwords(1, {user + "x", kSharedAddress}) == 1);
    if (index % 4 == 1) BOOST_TEST_REQUIRE(try_wrong_passwords(2, {user, kSharedAddress}) == 2);
    BOOST_TEST_REQUIRE(try_correct_password({user, kSharedAddress}));
  }
}

BOOST_AUTO_TEST_CASE(insider_logins_do_not_refund_failures_for_other_names) {
  int allowed_count = 0;
  for (int round = 0; round < 12; ++round) {
    allowed_count += spray_names(5);
    BOOST_TEST(try_wrong_passwords(2, {"ann", kSharedAddress}) == 2);
    std::ignore =
        count_in_parallel(4, [&](int) { return try_correct_password({"ann", kSharedAddress}); });
    BOOST_TEST(try_correct_password({"ann", kSharedAddress}));
  }
  BOOST_TEST(allowed_count + spray_names(100) == 100);
}

BOOST_AUTO_TEST_CASE(refunds_are_capped_for_an_attacker_at_the_address_of_the_owner) {
  int allowed_count = 0;
  for (int round = 0; round < 20; ++round) {
    allowed_count += try_wrong_passwords(5, {"ann", kSharedAddress});
    std::ignore = try_correct_password({"ann", kSharedAddress});
  }
  BOOST_TEST(allowed_count == 25 + 10);
}

BOOST_AUTO_TEST_CASE(device_cookie_bypasses_limits_only_for_its_users) {
  const std::string bob_cookie = issue_cookie("bob", "junk; \r\n.x");
  const std::string shared_cookie = issue_cookie("Ann", bob_cookie);
  BOOST_TEST(!contains(shared_cookie, "junk"));
  BOOST_TEST(try_wrong_passwords(20, {"ann", "192.0.2.1", {}}) + try_from_many_addresses("ann") ==
             25);
  BOOST_TEST(try_from_many_addresses("bob") == 25);

  BOOST_TEST(!try_correct_password(make_attempt("ann", "192.0.2.9", bob_cookie)));
  BOOST_TEST(lookup_count == 0);
  BOOST_TEST(try_correct_password(make_attempt("ann", "192.0.2.1", shared_cookie)));
  BOOST_TEST(try_correct_password(make_attempt("bob", "192.0.2.1", shared_cookie)));
}

BOOST_AUTO_TEST_CASE(stolen_device_cookie_is_rate_limited) {
  BOOST_TEST(try_wrong_passwords(100, make_attempt("ann", kSharedAddress, issue_cookie("ann"))) ==
             10 + 10);
}

BOOST_AUTO_TEST_CASE(outdated_device_cookies_add_no_attempts_and_bounded_lookups) {
  for (int index = 0; index < 3; ++index) {
    const std::string cookie = throttle.add_password_entry({}, "ann", "previous");
    BOOST_TEST(try_wrong_passwords(30, make_attempt("ann", kSharedAddress, cookie)) ==
               (index == 0 ? 10 : 0));
  }
  BOOST_TEST(lookup_count == 3 * 10);
  BOOST_TEST(try_correct_password(make_attempt("ann", kSharedAddress, issue_cookie("ann"))));
}

BOOST_AUTO_TEST_CASE(parallel_attempts_do_not_exceed_limit) {
  const int allowed_count = count_in_parallel(30, [&](int) {
    return std::holds_alternative<Reservation>(throttle.begin_attempt({"ann", "192.0.2.1", {}}));
  });
  BOOST_TEST(allowed_count + try_wrong_passwords(30, {"ann", "192.0.2.1", {}}) <= 10);
}

BOOST_AUTO_TEST_CASE(correct_passwords_are_never_throttled) {
  std::vector<Reservation> in_flight;
  in_flight.reserve(100);
  for (int user = 0; user < 100; ++user) {
    in_flight.push_back(
        std::get<Reservation>(throttle.begin_attempt({std::to_string(user), kSharedAddress})));
  }
  BOOST_TEST(std::holds_alternative<Busy>(throttle.begin_attempt({"ann", kSharedAddress})));
  throttle.record_success({"0", kSharedAddress}, in_flight.front());
  for (int login = 0; login < 100; ++login)
    BOOST_TEST_REQUIRE(try_correct_password({"ann", "192.0.2.1", {}}));
}

BOOST_AUTO_TEST_CASE(subjects_in_one_record_are_counted_separately_until_it_overflows) {
  const auto reserve_subject = [&](const std::string& subject) {
    return reserve_limits(*sessions,
                          {{"limit", {keys, "table", 1, subject, std::chrono::hours(1)}, 3}});
  };
  const auto try_failure = [&](const std::string& subject) {
    const ThrottleDecision decision = reserve_subject(subject);
    const auto* reservation = std::get_if<Reservation>(&decision);
    return reservation != nullptr &&
           sessions->update_counters(make_release(reservation->limits, 1)).index() == 0;
  };
  for (int count = 0; count < 3; ++count) BOOST_TEST(try_failure("attacked"));
  int allowed_count = 0;
  for (int index = 0; index < 50; ++index)
    allowed_count += try_failure(std::to_string(index)) ? 1 : 0;
  // 31 fit beside the attacked subject. Evicted failures then count for all.
  BOOST_TEST(allowed_count == 31 + 3);
  BOOST_TEST(std::holds_alternative<Throttled>(reserve_subject("attacked")));
  BOOST_TEST(node.get_statistic("curr_items") == 1U);
}

BOOST_AUTO_TEST_CASE(retry_after_equals_remaining_window) {
  Throttle strict({.per_user_and_address = 1}, *sessions, keys);
  const LoginAttempt attempt{"ann", kSharedAddress};
  strict.record_failure(std::get<Reservation>(strict.begin_attempt(attempt)));
  const auto get_retry_after = [&] {
    return std::get<Throttled>(strict.begin_attempt(attempt)).retry_after;
  };
  const std::chrono::seconds first = get_retry_after();
  BOOST_TEST((first > std::chrono::minutes(14) && first <= std::chrono::minutes(15)));
  BOOST_TEST(wait_until([&] { return get_retry_after() < first; }));
}

BOOST_AUTO_TEST_CASE(throttled_attempt_makes_no_store_writes) {
  const auto count_writes = [&] {
    return node.get_statistic("cmd_set") + node.get_statistic("incr_hits") +
           node.get_statistic("incr_misses");
  };
  BOOST_TEST(try_wrong_passwords(10, {"ann", "192.0.2.1", {}}) == 10);
  const std::uint64_t before = count_writes();
  BOOST_TEST(try_wrong_passwords(50, {"ann", "192.0.2.1", {}}) == 0);
  BOOST_TEST(count_writes() == before);
}

BOOST_AUTO_TEST_CASE(attempts_are_allowed_after_window_expires) {
  Throttle short_window_throttle({.window = std::chrono::seconds(2), .per_user_and_address = 1},
                                 *sessions, keys);
  const auto try_failed_login = [&] {
    const ThrottleDecision decision = short_window_throttle.begin_attempt({"ann", "192.0.2.1", {}});
    const auto* reservation = std::get_if<Reservation>(&decision);
    if (reservation != nullptr) short_window_throttle.record_failure(*reservation);
    return reservation != nullptr;
  };
  BOOST_TEST(wait_until([&] { return !try_failed_login(); }));
  BOOST_TEST(wait_until(try_failed_login));
}

BOOST_AUTO_TEST_CASE(store_outage_fails_closed) {
  node.kill();
  BOOST_TEST(std::holds_alternative<Unavailable>(throttle.begin_attempt({"ann", "192.0.2.1", {}})));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
