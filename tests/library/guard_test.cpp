#include "tests/library/installation.h"
#include "tests/support/message.h"

namespace sessiongate::test {
namespace {

sessiongate::Request make_page_request(std::string_view cookie,
                                       std::string_view target = "/shop/") {
  return {.method = "GET",
          .target = target,
          .address = "192.0.2.7",
          .host = "example.test",
          .cookie = cookie,
          .accept = "text/html"};
}

// Returns 200 if `guard` allows the request, and the status of the denial otherwise.
int get_guard_status(const Guard& guard, const sessiongate::Request& request) {
  const auto decision = guard.check(request);
  return is_outcome<Session>(decision) ? 200 : get_outcome<Denial>(decision).response.status;
}

std::string get_denial_header(const Denial& denial, std::string_view name) {
  return Message{denial.response.headers}.get_header(name);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(guards, Installation)

BOOST_AUTO_TEST_CASE(anonymous_client_gets_login_redirect_or_401) {
  const Guard guard(store, {{"*"}});
  auto request = make_page_request("", "/find?q=a%26b&page=2");
  const auto denial = get_outcome<Denial>(guard.check(request));
  BOOST_TEST(denial.response.status == 302);
  BOOST_TEST(denial.reason == "no_session");
  const std::string location = get_denial_header(denial, "Location");
  BOOST_TEST(location.starts_with("/_gate/login?next="));
  BOOST_TEST(query_field({.target = location}, "next") == request.target);

  const Guard custom_page_guard(store, {{"*"}}, {"/shop/login?lang=fr"});
  BOOST_TEST(get_denial_header(get_outcome<Denial>(custom_page_guard.check(request)), "Location")
                 .starts_with("/shop/login?lang=fr&next="));

  request.accept = "application/json";
  BOOST_TEST(get_guard_status(guard, request) == 401);
}

BOOST_AUTO_TEST_CASE(access_rule_enforces_allow_deny_and_second_factor) {
  const Guard guard(store, {.allow = {"@staff", "bob"}, .deny = {"cy"}});
  const std::string ann = log_in({"ann", {"staff"}}).cookie;
  BOOST_TEST(get_outcome<Session>(guard.check(make_page_request(ann))).user() == "ann");
  BOOST_TEST(get_guard_status(guard, make_page_request(log_in({"bob"}).cookie)) == 200);
  BOOST_TEST(get_guard_status(guard, make_page_request(log_in({"cy", {"staff"}}).cookie)) == 403);
  BOOST_TEST(get_guard_status(guard, make_page_request(log_in({"dee"}).cookie)) == 403);

  const Guard strict(store, {.allow = {"*"}, .second_factor = true}, {.second_factor = "/code"});
  BOOST_TEST(
      get_denial_header(get_outcome<Denial>(strict.check(make_page_request(ann))), "Location")
          .starts_with("/code?next="));
  const std::string second_factor_cookie = log_in({"ann"}, {.second_factor = true}).cookie;
  BOOST_TEST(get_guard_status(strict, make_page_request(second_factor_cookie)) == 200);
}

BOOST_AUTO_TEST_CASE(for_app_reads_rules_from_config_file) {
  const Guard guard = Guard::for_app(Store::open(write_config(R"([app.shop]
      allow = ["*"]
      pass_groups = ["staff"]
      rules = [{deny = "*", methods = "POST", networks = "192.0.2.0/24"}])")),
                                     "shop");
  const std::string ann = log_in({"ann"}).cookie;
  auto request = make_page_request(ann);
  BOOST_TEST(get_guard_status(guard, request) == 200);
  request.method = "POST";
  BOOST_TEST(get_guard_status(guard, request) == 403);
  request.address = "198.51.100.1";
  BOOST_TEST(get_guard_status(guard, request) == 200);
}

BOOST_AUTO_TEST_CASE(public_app_allows_anonymous_clients_only_through_check_public) {
  const Guard guard = Guard::for_app(
      Store::open(write_config("[app.shop]\nallow = '*'\npublic = true\nrequire_login = '/pay'")),
      "shop");
  BOOST_TEST(is_outcome<Anonymous>(guard.check_public(make_page_request(""))));
  BOOST_TEST(is_outcome<Denial>(guard.check_public(make_page_request("", "/pay"))));
  BOOST_TEST(is_outcome<Session>(guard.check_public(make_page_request(log_in({"ann"}).cookie))));
  BOOST_TEST(get_guard_status(guard, make_page_request("")) == 302);
}

BOOST_AUTO_TEST_CASE(logout_url_revokes_session_unless_request_is_cross_site) {
  const Guard guard =
      Guard::for_app(Store::open(write_config("[app.shop]\nallow = '*'\nlogout = '/bye'")), "shop");
  const std::string ann = log_in({"ann"}).cookie;
  auto request = make_page_request(ann, "/bye");
  request.referer = "http://other.test/";
  BOOST_TEST(get_denial_header(get_outcome<Denial>(guard.check(request)), "Location") ==
             "/_gate/logout");
  BOOST_TEST(is_outcome<Session>(store.check(ann)));

  request.referer = "http://example.test/shop/";
  BOOST_TEST(contains(get_denial_header(get_outcome<Denial>(guard.check(request)), "Set-Cookie"),
                      "Max-Age=0"));
  BOOST_TEST(is_outcome<NoSession>(store.check(ann)));
}

BOOST_AUTO_TEST_CASE(store_outage_returns_503_and_keeps_cookie) {
  const std::string ann = log_in({"ann"}).cookie;
  for (Memcached& node : nodes) node.kill();
  const auto denial =
      get_outcome<Denial>(Guard(Store(options), {{"*"}}).check(make_page_request(ann)));
  BOOST_TEST(denial.response.status == 503);
  BOOST_TEST(denial.reason.starts_with("unavailable: "));
  BOOST_TEST(get_denial_header(denial, "Set-Cookie").empty());
}

BOOST_AUTO_TEST_CASE(invalid_guard_settings_throw_config_error) {
  const auto get_file_error = [&](const std::string& tables) {
    return capture_config_error(
        [&] { std::ignore = Guard::for_app(Store::open(write_config(tables)), "shop"); });
  };
  BOOST_TEST(contains(get_file_error("[app.wiki]\nallow = '*'"), "has no [app.shop]"));
  BOOST_TEST(
      contains(get_file_error("[app.shop]\nallow = '*'\ndenny = 'cy'"), ":8: app.shop.denny"));
  BOOST_TEST(
      contains(get_file_error("[app.shop]\nrules = [{allow = '*', method = 'GET'}]"), "method"));
  BOOST_TEST(contains(capture_config_error([&] { std::ignore = Guard::for_app(store, "shop"); }),
                      "no config file"));

  const auto get_rule_error = [&](const AccessRule& rule, const GuardPages& pages = {}) {
    return capture_config_error([&] { std::ignore = Guard(store, rule, pages); });
  };
  BOOST_TEST(contains(get_rule_error({}), "allows nobody"));
  BOOST_TEST(contains(get_rule_error({.allow = {"*"}, .deny = {"cy,dee"}}), "cy,dee"));
  BOOST_TEST(contains(get_rule_error({{"*"}}, {"login"}), "must be a path"));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(web)

BOOST_AUTO_TEST_CASE(request_is_parsed_from_cgi_environment_or_headers) {
  const std::vector<const char*> environment = {"REQUEST_METHOD=POST", "HTTP_COOKIE=a=b", "JUNK",
                                                nullptr};
  auto request = request_from_cgi(environment.data());
  BOOST_TEST(request.method == "POST");
  BOOST_TEST(request.cookie == "a=b");

  set_header(request, "sec-FETCH-site", "cross-site");
  set_header(request, "Sec_Fetch_Site", "same-origin");
  set_header(request, "Request-Method", "GET");
  BOOST_TEST(is_cross_site(request));
  BOOST_TEST(request.method == "POST");
}

BOOST_FIXTURE_TEST_CASE(session_cookie_is_found_among_multiple_cookie_headers, Installation) {
  const std::string cookie = log_in({"ann"}).cookie;
  const std::string variable = "HTTP_COOKIE=" + cookie;
  const std::vector<const char*> environment = {"HTTP_COOKIE=a=b", variable.c_str(),
                                                "HTTP_COOKIE=c=d", nullptr};
  BOOST_TEST(is_outcome<Session>(store.check(request_from_cgi(environment.data()).cookie)));

  sessiongate::Request request;
  set_header(request, "cookie", "a=b");
  set_header(request, "cookie", cookie);
  set_header(request, "cookie", "__Host-sessiongate-device=x");
  BOOST_TEST(is_outcome<LoggedOut>(store.log_out(request)));
  BOOST_TEST(is_outcome<NoSession>(store.check(cookie)));
}

BOOST_AUTO_TEST_CASE(same_origin_is_detected_when_http_host_lacks_port) {
  const auto is_cross_site_header = [](const char* header) {
    const std::vector<const char*> environment = {"HTTP_HOST=example.test", "SERVER_PORT=8080",
                                                  header, nullptr};
    return is_cross_site(request_from_cgi(environment.data()));
  };
  BOOST_TEST(!is_cross_site_header("HTTP_ORIGIN=http://example.test:8080"));
  BOOST_TEST(!is_cross_site_header("HTTP_REFERER=http://example.test:8080/a"));
  BOOST_TEST(!is_cross_site_header("HTTP_ORIGIN=http://example.test"));
  BOOST_TEST(is_cross_site_header("HTTP_ORIGIN=http://example.test:8081"));
  BOOST_TEST(is_cross_site_header("HTTP_ORIGIN=http://example.test.other.test:8080"));
  BOOST_TEST(is_cross_site_header("HTTP_REFERER=http://other.test/example.test:8080"));
}

BOOST_AUTO_TEST_CASE(safe_return_address_rejects_open_redirects) {
  const sessiongate::Request request{.scheme = "https", .host = "example.test:8443"};
  for (const char* next : {"/find?q=a%26b", "https://example.test:8443/a"}) {
    BOOST_TEST(safe_return_address(request, next) == next);
  }
  for (const char* next :
       {"", "//other.test", "/\\other.test", "/%09/other.test", "/a\r\nb: c", "/a/..//other.test",
        "https://example.test.other.test", "http://example.test:8443/", "javascript:1"}) {
    BOOST_TEST(safe_return_address(request, next, "/home") == "/home", next);
  }
}

BOOST_AUTO_TEST_CASE(line_break_in_response_header_yields_500) {
  BOOST_TEST(cgi_text({200, {{"A", "b"}}, "c"}) == "Status: 200 OK\r\nA: b\r\n\r\nc");
  const std::string text = cgi_text({302, {{"Location", "/\r\nSet-Cookie: a=b"}}});
  BOOST_TEST(text.starts_with("Status: 500"));
  BOOST_TEST(!contains(text, "Set-Cookie"));
}

BOOST_AUTO_TEST_CASE(form_fields_are_decoded) {
  BOOST_TEST(form_field("a=1&name=Zo%C3%AB+T&name=2", "name") == "Zoë T");
  BOOST_TEST(query_field({.target = "/a=1"}, "/a").empty());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
