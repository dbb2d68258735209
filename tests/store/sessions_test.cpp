#include <boost/test/unit_test.hpp>
#include <thread>

#include "lib/encoding/session_record.h"
#include "lib/session/identity.h"
#include "tests/store/installation.h"

namespace sessiongate::test {
namespace {

using std::chrono::days;
using std::chrono::hours;
using std::chrono::minutes;
using std::chrono::seconds;
using Ids = std::vector<std::string>;

Identity make_ann_identity() {
  return {.user = "ann@example.com",
          .groups = {"staff", "wiki editors"},
          .name = "Zoë Тест",
          .email = "ann@example.com",
          .source = "ldap",
          .attributes = {{"department", "R&D, north"}, {"empty", ""}}};
}

constexpr const char* kChrome =
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/131.0.0.0 Safari/537.36";

Session get_session(SessionStore& store, const std::string& cookie) {
  return std::get<Session>(store.resolve_session({.cookie_header = cookie}).lookup);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(sessions, StoreFixture)

BOOST_AUTO_TEST_CASE(session_is_valid_in_another_process_until_revoked) {
  for (const std::size_t size : {1, 2, 3, 5}) {
    StoreFixture fixture(size);
    const auto store = fixture.open_store();
    const Login login = log_in(*store, make_ann_identity(), {.address = "::1", .browser = kChrome});
    BOOST_TEST(fixture.sum_statistic("curr_items") == 2 * std::min<std::size_t>(size, 3));

    const auto other = fixture.open_store();
    const Session session = get_session(*other, "theme=dark; " + login.cookie + "; lang=en");
    BOOST_TEST((session.identity() == make_ann_identity()));
    BOOST_TEST(session.id() == login.session.id());
    BOOST_TEST(session.browser() == kChrome);
    BOOST_TEST(session.address() == "::1");
    BOOST_TEST(session.attribute("department") == "R&D, north");
    BOOST_TEST((session.in_group("wiki editors") && !session.in_group("wiki")));
    BOOST_TEST(
        login.cookie.ends_with("=" + std::string(other->find_cookie_value(session, login.cookie))));

    const RevocationResult revocation = other->revoke_presented_sessions(login.cookie);
    BOOST_TEST((revocation.session_count == 1 && !revocation.unconfirmed &&
                revocation.effective_after.count() == 250));
    BOOST_TEST(lookup_cookie(*store, login.cookie) == "no session");
    BOOST_TEST(store->revoke_session(session).session_count == 0);
  }
}

BOOST_AUTO_TEST_CASE(session_is_revoked_by_id) {
  StoreFixture fixture(5);
  const auto store = fixture.open_store();
  for (const char* user : {"ann", "bob", "cy", "di"}) {
    const Login login = log_in(*store, user);
    const Login kept = log_in(*store, user);
    BOOST_TEST(store->revoke_by_id(login.session.id()).session_count == 1);
    BOOST_TEST(lookup_cookie(*store, login.cookie) == "no session");
    BOOST_TEST(list_session_ids(*store, user) == Ids{kept.session.id()});
  }
  for (const char* id : {"3f2b8c1e-0000-4000-8000-000000000000", "", "no id"}) {
    const RevocationResult revocation = store->revoke_by_id(id);
    BOOST_TEST((revocation.session_count == 0 && !revocation.unconfirmed));
  }
}

BOOST_AUTO_TEST_CASE(revoke_all_keeps_excluded_session_and_other_users) {
  const auto store = open_store();
  const Login first = log_in(*store, "ann");
  const Login second = log_in(*store, "ann");
  const Login third = log_in(*store, "ann");
  const Login bob = log_in(*store, "bob");
  BOOST_TEST(list_session_ids(*store, "ann") ==
             (Ids{first.session.id(), second.session.id(), third.session.id()}));

  BOOST_TEST(store->revoke_all_for_user("ann", &second.session).session_count == 2);
  BOOST_TEST(list_session_ids(*store, "ann") == Ids{second.session.id()});
  BOOST_TEST(lookup_cookie(*store, first.cookie) == "no session");
  BOOST_TEST(store->revoke_all_for_user("ann").session_count == 1);
  BOOST_TEST(lookup_cookie(*store, second.cookie) == "no session");
  BOOST_TEST(lookup_cookie(*store, bob.cookie) == "bob");
}

BOOST_AUTO_TEST_CASE(global_revocation_takes_one_lease_period_and_skips_other_namespaces) {
  StoreFixture fixture(5);
  fixture.options.cache_sessions = 1000;
  const auto store = fixture.open_store();
  std::vector<Login> logins;
  for (int index = 0; index < 900; ++index) {
    logins.push_back(log_in(*store, {.user = std::to_string(index < 600 ? index % 7 : index)}));
    BOOST_TEST_REQUIRE(lookup_cookie(*store, logins.back().cookie) == logins.back().session.user());
  }
  const auto admin = fixture.open_store();
  fixture.options.key_namespace = "other";
  const Login foreign = log_in(*fixture.open_store(), "ann");

  const RevocationResult revocation = admin->revoke_all_sessions();
  BOOST_TEST((revocation.session_count == 900 && !revocation.unconfirmed &&
              revocation.effective_after.count() == 250));
  fixture.clock.sleep(revocation.effective_after);
  for (const Login& login : logins)
    BOOST_TEST_REQUIRE(lookup_cookie(*store, login.cookie) == "no session");
  BOOST_TEST(lookup_cookie(*fixture.open_store(), foreign.cookie) == "ann");
}

BOOST_AUTO_TEST_CASE(use_refreshes_session_up_to_absolute_expiry) {
  const auto store = open_store();
  const Login login = log_in(*store, "ann");
  for (minutes age(19); age < hours(12); age += minutes(19)) {
    clock.sleep(minutes(19));
    BOOST_TEST_REQUIRE(lookup_cookie(*store, login.cookie) == "ann");
  }
  BOOST_TEST((get_session(*store, login.cookie).expires() == login.session.created() + hours(12)));
  clock.sleep(minutes(17));
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "no session");
}

BOOST_AUTO_TEST_CASE(passive_lookup_does_not_refresh_session) {
  const auto store = open_store();
  const Login login = log_in(*store, "ann");
  clock.sleep(minutes(19));
  BOOST_TEST(lookup_cookie(*store, login.cookie, Activity::kPassive) == "ann");
  clock.sleep(minutes(2));
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "no session");
  BOOST_TEST(list_session_ids(*store, "ann").empty());
}

BOOST_AUTO_TEST_CASE(lookup_writes_only_after_refresh_margin) {
  options.limits.idle_timeout = hours(1);
  const auto store = open_store();
  const Login login = log_in(*store, "ann");
  const std::uint64_t write_count = sum_statistic("cmd_set");
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "ann");
  BOOST_TEST(sum_statistic("cmd_set") == write_count);
  clock.sleep(seconds(61));
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "ann");
  BOOST_TEST(sum_statistic("cmd_set") == write_count + 3);
}

BOOST_AUTO_TEST_CASE(a_remembered_session_has_its_own_limits) {
  options.remembered_limits = {days(40), days(90)};  // Exceeds memcached's maximum relative TTL.
  const auto store = open_store();
  const Login login = log_in(*store, {.user = "ann"}, {.second_factor = true, .remembered = true});
  clock.sleep(days(39));
  const Session session = get_session(*store, login.cookie);
  BOOST_TEST((session.remembered() && session.second_factor()));
  clock.sleep(days(41));
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "no session");
}

BOOST_AUTO_TEST_CASE(a_shorter_lifetime_applies_to_existing_sessions) {
  const Login login = log_in(*open_store(), "ann");
  clock.sleep(minutes(10));
  options.limits = {minutes(5), minutes(5)};
  BOOST_TEST(lookup_cookie(*open_store(), login.cookie) == "no session");
}

BOOST_AUTO_TEST_CASE(session_limit_evicts_oldest_valid_session) {
  options.max_sessions_per_user = 3;
  const auto store = open_store();
  const Login busy = log_in(*store, "ann");
  log_in(*store, "ann");
  clock.sleep(minutes(15));
  BOOST_TEST(lookup_cookie(*store, busy.cookie) == "ann");
  clock.sleep(minutes(15));

  const Login third = log_in(*store, "ann");
  const Login fourth = log_in(*store, "ann");
  BOOST_TEST(lookup_cookie(*store, busy.cookie) == "ann");  // The idle session was evicted.
  const Login fifth = log_in(*store, "ann");
  BOOST_TEST(lookup_cookie(*store, busy.cookie) == "no session");
  BOOST_TEST(list_session_ids(*store, "ann") ==
             (Ids{third.session.id(), fourth.session.id(), fifth.session.id()}));
}

BOOST_AUTO_TEST_CASE(concurrent_logins_of_one_user_are_all_indexed) {
  const auto store = open_store();
  {
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int count = 0; count < 10; ++count) log_in(*store, "ann");
      });
    }
  }
  BOOST_TEST(store->revoke_all_for_user("ann").session_count == 80);
}

BOOST_AUTO_TEST_CASE(multiple_cookies_must_belong_to_one_user) {
  const auto store = open_store();
  const Login revoked = log_in(*store, "bob");
  const Login older = log_in(*store, "ann");
  const Login newer = log_in(*store, "ann");
  BOOST_TEST(lookup_cookie(*store, older.cookie + "; " + revoked.cookie) == "no session");
  BOOST_TEST(store->revoke_session(revoked.session).session_count == 1);

  const std::string all = revoked.cookie + "; " + newer.cookie + "; " + older.cookie;
  BOOST_TEST(get_session(*store, all).id() == newer.session.id());
  BOOST_TEST(store->revoke_presented_sessions(all).session_count == 2);
}

BOOST_AUTO_TEST_CASE(cookie_cannot_be_forged_from_key_file_and_session_id) {
  const auto store = open_store();
  const Login login = log_in(*store, "ann");
  const SessionState& state = login.session.state();
  const std::string forged =
      "__Host-sessiongate=" + SessionTokenCodec(Keyring::load(options.key_file))
                                  .issue_token(state.id, state.user_hash)
                                  .cookie_value;
  clock.sleep(minutes(15));
  BOOST_TEST(lookup_cookie(*store, forged) == "no session");
  clock.sleep(minutes(15));
  BOOST_TEST(lookup_cookie(*store, login.cookie) ==
             "no session");  // The forgery did not refresh it.
}

BOOST_AUTO_TEST_CASE(invalid_cookie_causes_no_store_read) {
  options.cache_sessions = 100;
  const auto store = open_store();
  std::string forged = log_in(*store, "ann").cookie;
  forged.back() = forged.back() == 'A' ? 'B' : 'A';
  const std::uint64_t read_count = sum_statistic("cmd_get");
  for (const std::string& header :
       {forged, forged + forged, std::string(), std::string(9000, '=')}) {
    BOOST_TEST(lookup_cookie(*store, header) == "no session");
    BOOST_TEST(store->revoke_presented_sessions(header).effective_after.count() == 0);
  }
  BOOST_TEST(sum_statistic("cmd_get") == read_count);
}

BOOST_AUTO_TEST_CASE(batch_returns_results_in_request_order) {
  StoreFixture fixture(5);
  const auto store = fixture.open_store();
  std::vector<std::string> cookies;
  std::vector<std::string> expected;
  for (int index = 0; index < 300; ++index) {
    const std::string user = "user" + std::to_string(index % 40);
    const Login login = log_in(*store, user.c_str());
    const bool revoked = index % 7 == 0 && store->revoke_session(login.session).session_count == 1;
    cookies.insert(cookies.end(), {login.cookie, "junk", login.cookie});
    const std::string expected_result = revoked ? "no session" : user;
    expected.insert(expected.end(), {expected_result, "no session", expected_result});
  }
  fixture.clock.sleep(minutes(5));
  std::vector<SessionLookupRequest> requests;
  requests.reserve(cookies.size());
  for (const std::string& cookie : cookies) requests.push_back({.cookie_header = cookie});
  std::vector<std::string> results;
  for (const SessionLookupResult& checked : store->resolve_session(requests))
    results.push_back(describe_lookup(checked));
  BOOST_TEST(results == expected, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(identities_are_accepted_within_limits_and_rejected_otherwise) {
  const auto store = open_store();
  Identity member = make_ann_identity();
  for (int index = 0; index < 150; ++index) {
    member.groups.push_back("Corp-Application-Access-Readers-Region-North-" +
                            std::to_string(index));
  }
  BOOST_TEST((get_session(*store, log_in(*store, member).cookie).identity() == member));

  member.groups.resize(4000, std::string(70, 'g'));
  for (const Identity& invalid :
       std::vector<Identity>{member,
                             {.user = ""},
                             {.user = "ann "},
                             {.user = std::string(256, 'a')},
                             {.user = "ann", .groups = {"a,b"}},
                             {.user = "ann", .groups = {""}},
                             {.user = "ann", .name = "a\r\nb"},
                             {.user = "ann", .email = "\xff"},
                             {.user = "ann", .attributes = {{"a", "\n"}}}}) {
    BOOST_TEST(std::holds_alternative<Refused>(store->create_session(invalid, {})));
  }
}

BOOST_AUTO_TEST_CASE(user_agent_is_sanitized_and_truncated) {
  const auto sanitize_user_agent = [](const std::string& browser) {
    return std::string(make_detached_session({.user = "ann"}, {.browser = browser}).browser());
  };
  BOOST_TEST(sanitize_user_agent("a\r\nb\xff") == "a??b?");
  BOOST_TEST(sanitize_user_agent(std::string(159, 'x') + "ëxx") == std::string(159, 'x'));
}

BOOST_AUTO_TEST_CASE(typical_session_is_under_1_kib_and_has_no_plaintext_name) {
  const Login login =
      log_in(*open_store(), make_ann_identity(), {.address = "203.0.113.117", .browser = kChrome});
  BOOST_TEST(nodes[0].get_statistic("bytes") <
             1024 * 4 / 5);  // A slab's chunk can be a quarter larger.
  for (const std::string& key :
       {get_session_key(login.session), get_index_key(make_ann_identity().user)}) {
    const std::string item = nodes[0].send_command("get " + key, "END\r\n");
    BOOST_TEST((item.starts_with("VALUE") && item.find("example.com") == std::string::npos));
  }
}

BOOST_AUTO_TEST_CASE(installations_on_same_nodes_are_isolated) {
  const Login login = log_in(*open_store(), "ann");
  options.key_namespace = "other";
  BOOST_TEST(lookup_cookie(*open_store(), login.cookie) == "no session");
  options.key_namespace = Options().key_namespace;
  options.key_file = temp_directory.write("other.key", Keyring::generate_file(), 0600);
  BOOST_TEST(lookup_cookie(*open_store(), login.cookie) == "no session");
}

BOOST_AUTO_TEST_CASE(counters_apply_each_change_once_and_expire) {
  const auto store = open_store();
  const auto add_to_counter = [&](int delta) {
    const std::vector<CounterChange> changes{{"other", 0, minutes(5)},
                                             {"a b\r\n", delta, minutes(5)}};
    return std::get<std::vector<CounterResult>>(store->update_counters(changes)).at(1).count;
  };
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int count = 0; count < 4; ++count) add_to_counter(1);
      });
    }
  }
  BOOST_TEST(add_to_counter(0) == 16);
  nodes[0].restart();
  BOOST_TEST(add_to_counter(-6) == 10);
  BOOST_TEST(add_to_counter(-20) == 0);
  BOOST_TEST(add_to_counter(3) == 3);
  clock.sleep(minutes(5));
  BOOST_TEST(add_to_counter(1) == 1);
}

BOOST_AUTO_TEST_CASE(name_is_claimed_once_per_ttl) {
  const auto store = open_store();
  const auto try_claim = [&] { return std::get<bool>(store->claim_once("code", minutes(2))); };
  BOOST_TEST(try_claim());
  nodes[0].flush();
  nodes[1].flush();
  BOOST_TEST(!try_claim());
  clock.sleep(minutes(2));
  BOOST_TEST(try_claim());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
