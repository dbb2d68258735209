#include "lib/session/cache/near_cache.h"

#include <malloc.h>

#include <boost/test/unit_test.hpp>

#include "lib/base/text.h"
#include "tests/store/installation.h"

namespace sessiongate::test {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;

struct NearCacheFixture : StoreFixture {
  NearCacheFixture() { options.cache_sessions = 1000; }

  // Does the work of a gate's maintenance threads until the session is served from the near cache.
  static bool warm_cache(SessionStore& gate, const Login& login) {
    return wait_until([&] {
      static_cast<void>(lookup_cookie(gate, login.cookie));
      gate.renew_lease();
      return is_cached(gate, login);
    });
  }

  static bool is_cached(SessionStore& gate, const Login& login) {
    const std::optional<SessionLookupResult> checked =
        gate.resolve_from_cache({.cookie_header = login.cookie});
    return checked && describe_lookup(*checked) == login.session.user();
  }

  std::unique_ptr<SessionStore> open_gate_store() {
    return open_store(SessionStore::MaintenanceMode::kCaller);
  }
};

NearCache::Entry make_typical_entry(const Lease& lease, WallTime last_seen) {
  const Identity identity{
      "ann.smith", {"staff", "wiki-editors"}, "Ann Smith", "ann@example.com", "ldap"};
  const Profile built(identity, {.address = "203.0.113.117", .browser = std::string(111, 'b')});
  auto state = std::make_shared<SessionState>(
      SessionState{.times = {{}, last_seen, WallTime::max(), WallTime::max()}, .profile = built});
  to_base64(generate_random_bytes(54)).copy(state->cookie_value.data(), kCookieValueSize);
  return {state, lease.get_version({1})};
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(near_cache, NearCacheFixture)

BOOST_AUTO_TEST_CASE(revocation_is_effective_in_every_cache_after_its_delay) {
  const auto gate = open_gate_store();
  const auto handler = open_store();
  const auto admin = open_store();
  const std::vector<std::function<RevocationResult(const Login&)>> revoke_functions{
      [&](const Login& login) { return admin->revoke_session(login.session); },
      [&](const Login& login) { return admin->revoke_by_id(login.session.id()); },
      [&](const Login&) { return admin->revoke_all_for_user("ann"); }};
  for (const auto& revoke : revoke_functions) {
    const Login login = log_in(*admin, "ann");
    BOOST_TEST_REQUIRE((warm_cache(*gate, login) && warm_cache(*handler, login)));
    clock.sleep(revoke(login).effective_after);
    gate->renew_lease();
    BOOST_TEST(lookup_cookie(*gate, login.cookie) == "no session");
    BOOST_TEST(lookup_cookie(*handler, login.cookie) == "no session");
  }
}

BOOST_AUTO_TEST_CASE(other_users_stay_cached) {
  const auto gate = open_gate_store();
  const Login ann = log_in(*gate, "ann");
  BOOST_TEST_REQUIRE(warm_cache(*gate, ann));
  // Two users can hash to the same slot, so one other user is not enough.
  bool kept = false;
  for (const char* other_user : {"bob", "cy", "di"}) {
    BOOST_TEST(!open_store()->revoke_all_for_user(other_user).unconfirmed);
    gate->renew_lease();
    kept = kept || is_cached(*gate, ann);
    BOOST_TEST_REQUIRE(warm_cache(*gate, ann));
  }
  BOOST_TEST(kept);
}

BOOST_AUTO_TEST_CASE(invalidation_log_overflow_clears_cache) {
  const auto gate = open_gate_store();
  const auto admin = open_store();
  const Login login = log_in(*admin, "ann");
  BOOST_TEST_REQUIRE(warm_cache(*gate, login));
  BOOST_TEST(admin->revoke_session(login.session).session_count == 1);
  for (int count = 0; count < 300; ++count) BOOST_TEST(!admin->invalidate_user("bob").unconfirmed);
  gate->renew_lease();
  BOOST_TEST(lookup_cookie(*gate, login.cookie) == "no session");
}

BOOST_AUTO_TEST_CASE(due_refresh_bypasses_cache) {
  const auto gate = open_gate_store();
  const Login login = log_in(*gate, "ann");
  BOOST_TEST_REQUIRE(warm_cache(*gate, login));
  clock.sleep(minutes(2));
  BOOST_TEST(wait_until([&] {
    gate->renew_lease();
    return gate->resolve_from_cache({login.cookie, Activity::kPassive}).has_value();
  }));
  BOOST_TEST(!is_cached(*gate, login));
  const SessionLookupResult checked = gate->resolve_session({.cookie_header = login.cookie});
  BOOST_TEST((std::get<Session>(checked.lookup).expires() > login.session.expires()));
}

BOOST_AUTO_TEST_CASE(only_the_exact_cookie_hits) {
  const auto gate = open_gate_store();
  const Login login = log_in(*gate, "ann");
  BOOST_TEST_REQUIRE(warm_cache(*gate, login));
  for (std::size_t index = 0; index < login.cookie.size(); ++index) {
    std::string altered = login.cookie;
    altered[index] = altered[index] == 'A' ? 'B' : 'A';
    gate->renew_lease();
    BOOST_TEST(lookup_cookie(*gate, altered) == "no session");
  }
}

BOOST_AUTO_TEST_CASE(idle_process_does_not_read_invalidation_log) {
  const auto gate = open_gate_store();
  BOOST_TEST_REQUIRE(warm_cache(*gate, log_in(*gate, "ann")));
  gate->renew_lease();
  clock.sleep(seconds(2));
  const std::uint64_t read_count = sum_statistic("cmd_get");
  gate->renew_lease();
  gate->check_nodes();
  BOOST_TEST(sum_statistic("cmd_get") == read_count);
}

BOOST_AUTO_TEST_CASE(cache_version_is_valid_until_user_is_invalidated) {
  const auto gate = open_gate_store();
  CacheVersion stamp;
  BOOST_TEST_REQUIRE(wait_until([&] {
    stamp = gate->get_cache_version("ann");
    gate->renew_lease();
    return gate->get_cache_ttl(stamp).count() > 0;
  }));
  BOOST_TEST(!open_store()->invalidate_user("ann").unconfirmed);
  gate->renew_lease();
  BOOST_TEST(gate->get_cache_ttl(stamp).count() == 0);
}

BOOST_AUTO_TEST_CASE(large_sessions_count_against_the_capacity_by_size) {
  const auto lease = std::make_unique<Lease>();
  constexpr std::size_t kCapacity = 500;
  NearCache cache(kCapacity, *lease);
  const Profile profile({"ann", std::vector(2000, std::string(64, 'g'))}, {});
  for (std::size_t count = 0; count < kCapacity; ++count) {
    NearCache::Entry entry = make_typical_entry(*lease, {});
    auto state = std::make_shared<SessionState>(*entry.state);
    state->profile = profile;
    cache.insert({state, entry.version}, {});
    BOOST_TEST_REQUIRE(cache.find({state->cookie_value.data(), kCookieValueSize}).state == state);
  }
  BOOST_TEST(cache.size() * profile.get_bytes().size() <= kCapacity * 4096);
}

BOOST_AUTO_TEST_CASE(the_cache_is_bounded_and_keeps_the_sessions_used_last) {
  const auto lease = std::make_unique<Lease>();
  for (const std::size_t capacity : {1, 7, 3000}) {
    NearCache cache(capacity, *lease);
    const NearCache::Entry most_recent = make_typical_entry(*lease, WallTime::max());
    cache.insert(most_recent, {});
    for (int count = 0; count < 10'000; ++count) {
      cache.insert(make_typical_entry(*lease, WallTime(seconds(count))), {});
    }
    BOOST_TEST((cache.size() <= capacity && cache.size() > capacity * 3 / 4));
    BOOST_TEST((cache.find(as_byte_view(most_recent.state->cookie_value)).state ==
                most_recent.state) == (capacity > 1));
  }
}

BOOST_AUTO_TEST_CASE(a_typical_entry_takes_under_500_bytes) {
  constexpr std::size_t kEntries = 50'000;
  const auto lease = std::make_unique<Lease>();
  NearCache cache(Options().cache_sessions, *lease);
  const std::size_t before = mallinfo2().uordblks;
  for (std::size_t count = 0; count < kEntries; ++count)
    cache.insert(make_typical_entry(*lease, {}), {});
  BOOST_TEST(cache.size() == kEntries);
  BOOST_TEST((mallinfo2().uordblks - before) / kEntries < 500);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
