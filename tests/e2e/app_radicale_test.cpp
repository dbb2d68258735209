#include "lib/base/text.h"
#include "tests/support/recipe.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

constexpr const char* kPrincipalQuery =
    R"(<propfind xmlns="DAV:"><prop><current-user-principal/></prop></propfind>)";

constexpr const char* kEventQuery = R"(<c:calendar-query xmlns:c="urn:ietf:params:xml:ns:caldav">
<prop xmlns="DAV:"><c:calendar-data/></prop></c:calendar-query>)";

constexpr const char* kEvent =
    "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nBEGIN:VEVENT\r\nUID:lunch\r\nDTSTART:20300101T120000Z\r\n"
    "SUMMARY:Lunch with Zoë\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n";

}  // namespace

BOOST_AUTO_TEST_SUITE(app_radicale)

ON_EVERY_FRONTEND(calendar_access_is_limited_to_token_user) {
  TempDir directory;
  const std::string address = make_loopback_address(allocate_port());
  const Recipe recipe("radicale",
                      {{"127.0.0.1:5232", address}, {"/var/lib/radicale", directory.get_path()}});
  BOOST_TEST_REQUIRE(contains(recipe.load_file("config"), address));
  Process radicale({"radicale", "--config", directory.write("config", recipe.load_file("config"))});
  Site site(frontend, recipe.make_site_config());
  radicale.wait_until_ready([&] { return accepts_connections(address); });

  const auto create_token_header = [&](const std::string& user) {
    site.gate.add_account(user);
    const std::string token =
        site.gate.run_command_checked({"token", "create", user, "--app", "calendar"});
    return make_basic_auth_header(user, std::string(trim(token)));
  };
  const auto send_request = [&](const std::string& method, const std::string& path,
                                const Lines& headers, const std::string& body = {}) {
    return send_http_request({.method = method,
                              .url = site.get_url("/calendar" + path),
                              .headers = headers + Lines{"Content-Type: text/plain; charset=utf-8"},
                              .body = body});
  };
  const std::string dee = create_token_header("dee");
  const std::string eve = create_token_header("eve");

  const Response challenge = send_request("PROPFIND", "/", {"X-Remote-User: dee"}, kPrincipalQuery);
  BOOST_TEST(challenge.status == 401);
  BOOST_TEST(challenge.get_header("WWW-Authenticate").starts_with("Basic"));
  BOOST_TEST(
      send_request("PROPFIND", "/", {dee}, kPrincipalQuery).body_contains(">/calendar/dee/<"));

  BOOST_TEST(send_request("MKCALENDAR", "/dee/work/", {dee}).status == 201);
  BOOST_TEST(
      send_request("PUT", "/dee/work/lunch.ics", {dee, "Expect: 100-continue"}, kEvent).status ==
      201);
  BOOST_TEST(contains(
      read_file(directory.get_path("collections/collection-root/dee/work/lunch.ics")), "Zoë"));
  BOOST_TEST(send_request("REPORT", "/dee/work/", {dee}, kEventQuery).body_contains("Lunch"));

  for (const char* forged : {"X-Remote-User: dee", "X_Remote_User: dee"}) {
    BOOST_TEST(send_request("REPORT", "/dee/work/", {eve, forged}, kEventQuery).status == 403);
  }
  BOOST_TEST(send_request("DELETE", "/dee/work/lunch.ics", {dee}).status == 200);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
