#include "tests/library/installation.h"
#include "tests/support/message.h"

namespace sessiongate::test {

using Listing = std::vector<Session>;

BOOST_FIXTURE_TEST_SUITE(logins, Installation)

BOOST_AUTO_TEST_CASE(stores_from_config_file_and_options_share_sessions) {
  const Identity zoe{.user = "zoë",
                     .groups = {"ops", "staff"},
                     .name = "Zoë Тест",
                     .email = "zoe@example.test",
                     .attributes = {{"desk", "12"}}};
  const auto login =
      get_outcome<LoggedIn>(store.log_in({.address = "192.0.2.7", .user_agent = "Lynx"}, zoe));
  BOOST_TEST(login.set_cookie.ends_with("; Path=/; HttpOnly; SameSite=Lax; Secure"));

  const Store other = Store::open(write_config(""));
  const auto session =
      get_outcome<Session>(other.check("a=b; " + get_cookie_pair(login.set_cookie) + "; c=d"));
  BOOST_TEST((session.identity() == zoe));
  BOOST_TEST(session.id() == login.session.id());
  BOOST_TEST(session.address() == "192.0.2.7");
  BOOST_TEST(session.browser() == "Lynx");
}

BOOST_AUTO_TEST_CASE(missing_or_corrupt_cookie_returns_no_session) {
  const std::string cookie = log_in({"ann"}).cookie;
  for (const std::string& header :
       {std::string(), std::string("a=b"), cookie + "A", cookie.substr(0, cookie.size() - 1)}) {
    BOOST_TEST(is_outcome<NoSession>(store.check(header)), header);
    BOOST_TEST(is_outcome<NoSession>(store.peek(header)), header);
  }
}

BOOST_AUTO_TEST_CASE(check_extends_session_and_peek_does_not) {
  const LoggedInUser ann = log_in({"ann"});
  options.limits.idle_timeout = std::chrono::hours(2);
  const Store long_idle_store(options);
  BOOST_TEST(
      (get_outcome<Session>(long_idle_store.peek(ann.cookie)).expires() == ann.session.expires()));
  BOOST_TEST_REQUIRE(is_outcome<Session>(long_idle_store.check(ann.cookie)));
  BOOST_TEST((get_outcome<Session>(Store(options).peek(ann.cookie)).expires() >
              ann.session.expires() + std::chrono::hours(1)));
}

BOOST_AUTO_TEST_CASE(remembered_login_with_cookie_domain_sets_domain_and_max_age) {
  options.cookie.domain = "example.test";
  const auto login = get_outcome<LoggedIn>(
      Store(options).log_in({.host = "shop.example.test:8443"}, {"ann"}, {.remembered = true}));
  BOOST_TEST(contains(login.set_cookie, "; Domain=example.test; Max-Age=2592000;"));
}

BOOST_AUTO_TEST_CASE(login_revokes_previous_session_in_every_cache) {
  const LoggedInUser ann = log_in({"ann"});
  const Store other(options);
  BOOST_TEST_REQUIRE(is_outcome<Session>(other.check(ann.cookie)));

  const auto login = get_outcome<LoggedIn>(store.log_in({.cookie = ann.cookie}, {"bob"}));
  BOOST_TEST(!login.earlier_session);
  BOOST_TEST(is_outcome<NoSession>(other.check(ann.cookie)));
  BOOST_TEST(get_outcome<Session>(other.check(get_cookie_pair(login.set_cookie))).user() == "bob");
}

BOOST_AUTO_TEST_CASE(rejected_login_or_logout_changes_no_session) {
  const LoggedInUser ann = log_in({"ann"});
  for (const Identity& bad : {Identity{""}, Identity{"a\r\nb"}, Identity{"bob", {"a,b"}}}) {
    BOOST_TEST(is_outcome<Refused>(store.log_in({}, bad)));
    BOOST_TEST(is_outcome<Refused>(store.log_in({.cookie = ann.cookie}, bad)));
  }
  const Request forged{.host = "example.test", .cookie = ann.cookie, .origin = "http://other.test"};
  BOOST_TEST(is_outcome<Refused>(store.log_in(forged, {"bob"})));
  BOOST_TEST(is_outcome<Refused>(store.log_out(forged)));
  BOOST_TEST(is_outcome<Session>(Store(options).check(ann.cookie)));
  BOOST_TEST(get_outcome<Listing>(store.list("bob")).empty());
}

BOOST_AUTO_TEST_CASE(logout_clears_cookie_with_or_without_session) {
  const LoggedInUser ann = log_in({"ann"});
  const std::string clearing_cookie =
      get_outcome<LoggedOut>(store.log_out({.cookie = ann.cookie})).set_cookie;
  BOOST_TEST(ann.cookie.starts_with(get_cookie_pair(clearing_cookie)));
  BOOST_TEST(contains(clearing_cookie, "=; Path=/; Max-Age=0;"));
  BOOST_TEST(is_outcome<NoSession>(store.check(ann.cookie)));
  BOOST_TEST(get_outcome<LoggedOut>(store.log_out({})).set_cookie == clearing_cookie);
}

BOOST_AUTO_TEST_CASE(sessions_are_listed_and_revoked_singly_or_in_bulk) {
  const std::vector<LoggedInUser> ann = {log_in({"ann"}), log_in({"ann"}), log_in({"ann"})};
  const LoggedInUser bob = log_in({"bob"});
  const Listing listed = get_outcome<Listing>(store.list("ann"));
  BOOST_TEST_REQUIRE(listed.size() == 3U);
  BOOST_TEST(listed[0].id() == ann[0].session.id());

  BOOST_TEST(get_outcome<Ended>(store.end(listed[0])).sessions == 1U);
  BOOST_TEST(is_outcome<NoSession>(store.check(ann[0].cookie)));
  BOOST_TEST(get_outcome<Ended>(store.end_others(ann[2].session)).sessions == 1U);
  BOOST_TEST(is_outcome<NoSession>(store.check(ann[1].cookie)));
  BOOST_TEST(is_outcome<Session>(store.check(ann[2].cookie)));
  BOOST_TEST(get_outcome<Ended>(store.end_all("ann")).sessions == 1U);
  BOOST_TEST(is_outcome<NoSession>(store.check(ann[2].cookie)));
  BOOST_TEST(is_outcome<Session>(store.check(bob.cookie)));
}

BOOST_AUTO_TEST_CASE(one_of_two_nodes_down_allows_login_and_leaves_revocation_unconfirmed) {
  options.servers.pop_back();
  store = Store(options);
  const LoggedInUser ann = log_in({"ann"});
  const LoggedInUser bob = log_in({"bob"});
  nodes[0].kill();

  const auto unconfirmed = get_outcome<LogoutUnconfirmed>(store.log_out({.cookie = ann.cookie}));
  const std::string retry_cookie = get_cookie_pair(unconfirmed.set_cookie);
  BOOST_TEST(is_outcome<NoSession>(store.check(retry_cookie)));
  BOOST_TEST(is_outcome<LogoutUnconfirmed>(store.log_out({.cookie = retry_cookie})));
  BOOST_TEST(!unconfirmed.reason.empty());
  BOOST_TEST(get_outcome<LoggedIn>(store.log_in({.cookie = bob.cookie}, {"bob"}))
                 .earlier_session.has_value());
  BOOST_TEST(is_outcome<Unconfirmed>(store.end_all("bob")));
}

BOOST_AUTO_TEST_CASE(invalid_settings_throw_config_error_naming_the_setting) {
  const auto get_open_error = [](const std::string& path) {
    return capture_config_error([&] { std::ignore = Store::open(path); });
  };
  BOOST_TEST(contains(get_open_error(temp_directory.get_path("absent.toml")), "absent.toml"));
  BOOST_TEST(contains(get_open_error(write_config("[session]\nidle_timout = '1m'")),
                      "sessiongate.toml:7: session.idle_timout is not a setting"));

  const auto get_options_error = [&](const std::function<void(Options&)>& modify_options) {
    Options bad = options;
    modify_options(bad);
    return capture_config_error([&] { std::ignore = Store(bad); });
  };
  BOOST_TEST(
      contains(get_options_error([](Options& bad) { bad.key_file += ".absent"; }), ".absent"));
  BOOST_TEST(contains(get_options_error([](Options& bad) { bad.key_file = ""; }), "key_file"));
  BOOST_TEST(contains(get_options_error([](Options& bad) { bad.servers = {}; }), "servers"));
  BOOST_TEST(
      contains(get_options_error([](Options& bad) { bad.key_namespace = "a b"; }), "namespace"));
  BOOST_TEST(contains(get_options_error([](Options& bad) { bad.timeout = {}; }), "timeout"));
  BOOST_TEST(
      contains(get_options_error([](Options& bad) { bad.limits.idle_timeout = {}; }), "limits"));
  BOOST_TEST(
      contains(get_options_error([](Options& bad) { bad.cookie.domain = "a.test; x"; }), "domain"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
