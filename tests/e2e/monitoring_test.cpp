#include <set>

#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

SiteConfig make_monitoring_config() {
  return {.gate = {.tables = "[monitoring]\nnetworks = [\"127.0.0.1\"]"}, .node_count = 3};
}

// Returns the metric names in `text` that directly follow `prefix`.
std::set<std::string> find_metric_names(const std::string& prefix, const std::string& text) {
  std::set<std::string> names;
  for (std::size_t position = 0;
       (position = text.find(prefix + "sessiongate_", position)) != std::string::npos; ++position) {
    position += prefix.size();
    const std::size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", position);
    names.insert(replace_all(text.substr(position, end - position), "_bucket", ""));
  }
  return names;
}

BOOST_AUTO_TEST_SUITE(monitoring)

ON_EVERY_FRONTEND(endpoints_return_404_outside_listed_networks) {
  const Site unmonitored(frontend);
  const Site site(frontend, make_monitoring_config());
  for (const char* path : {"/_gate/health", "/_gate/ready", "/_gate/metrics"}) {
    BOOST_TEST(unmonitored.get(path).status == 404, path);
    BOOST_TEST(site.get(path).status == 200, path);
    BOOST_TEST(send_http_request({.url = site.get_url(path),
                                  .headers = {"X-Forwarded-For: 127.0.0.1"},
                                  .source = "127.0.0.2"})
                       .status == 404,
               path);
  }
}

BOOST_AUTO_TEST_CASE(readiness_requires_quorum) {
  Site site(Frontend::kNginx, make_monitoring_config());
  site.nodes[0].kill();
  BOOST_TEST(site.get("/_gate/ready").status == 200);
  BOOST_TEST(site.get("/_gate/metrics")
                 .body_contains("node_up{node=\"" + site.nodes[0].get_address() + "\"} 0\n"));
  site.nodes[1].kill();
  BOOST_TEST(site.get("/_gate/ready").status == 503);
  BOOST_TEST(site.get("/_gate/health").status == 200);
  site.nodes[1].restart();
  BOOST_TEST(wait_until([&] { return site.get("/_gate/ready").status == 200; }));
}

BOOST_AUTO_TEST_CASE(metrics_count_requests_and_are_documented) {
  Site site(Frontend::kNginx, make_monitoring_config());
  const std::string cookie = site.log_in("bob");
  for (int request = 0; request < 3; ++request)
    BOOST_TEST(site.get("/wiki/", cookie).status == 200);
  BOOST_TEST(site.get("/staff/", cookie).status == 403);
  BOOST_TEST(site.gate.authorize("a name of the client's choosing", cookie).status == 401);

  Response page;
  BOOST_TEST_REQUIRE(wait_until([&] {
    page = site.get("/_gate/metrics");
    return page.body_contains("sessiongate_safe_to_restart_node 1\n");
  }));
  for (const char* line :
       {R"(sessiongate_checks_total{app="wiki",reason="admitted"} 3)",
        R"(sessiongate_checks_total{app="staff",reason="not_allowed"} 1)",
        R"(sessiongate_checks_total{app="",reason="unknown_app"} 1)",
        R"(sessiongate_events_total{event="login"} 1)", "sessiongate_check_seconds_count 5"}) {
    BOOST_TEST(page.body_contains(line + std::string("\n")), line);
  }
  const std::set<std::string> exported = find_metric_names("# TYPE ", page.body);
  BOOST_TEST(exported == find_metric_names("| `", read_file(get_source_path("docs/monitoring.md"))),
             boost::test_tools::per_element());
  for (const std::string& name :
       find_metric_names("", read_file(get_source_path("examples/monitoring/alerts.yml")))) {
    BOOST_TEST(exported.contains(name), name);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
