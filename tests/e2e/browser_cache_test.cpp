#include <atomic>
#include <filesystem>

#include "tests/e2e/doctor.h"
#include "tests/e2e/domains.h"
#include "tests/support/chromium.h"

namespace sessiongate::test {
namespace {

constexpr const char* kHstsHeader = "add_header Strict-Transport-Security max-age=600 always;";

Response make_response(const std::string& content_type, const std::string& cache_control,
                       const std::string& body = "x") {
  Response response{{{{"Content-Type", content_type}}, body}, 200};
  if (!cache_control.empty()) response.headers.emplace_back("Cache-Control", cache_control);
  return response;
}

// An app that allows caching of everything, a protected file and a public one.
SiteConfig make_cacheable_site(std::atomic<int>& asset_request_count) {
  const auto app = [&](const Message& request) {
    const std::string uri = request.get_header("Request-Uri");
    if (!uri.contains('.')) {
      return make_response("text/html", "max-age=600",
                           "<h1>Secret</h1><script src=app.js></script><img src=logo.svg>");
    }
    ++asset_request_count;
    return uri.ends_with(".js") ? make_response("text/javascript", "max-age=600", ";")
                                : make_response("image/svg+xml", "max-age=600",
                                                "<svg xmlns='http://www.w3.org/2000/svg'/>");
  };
  return {.web = {.files = {{"www/files/report.html", "<h1>Secret</h1>"},
                            {"www/public.html", "<h1>Public</h1>"}},
                  .app = app}};
}

// Browsers derive a freshness lifetime from the age of a file.
void backdate_files(Site& site) {
  for (const char* name : {"www/files/report.html", "www/public.html"}) {
    std::filesystem::last_write_time(
        site.web.get_directory().get_path(name),
        std::filesystem::file_time_type::clock::now() - std::chrono::days(30));
  }
}

// Asserts that the back/forward cache is enabled. Deletes the public file, so that only the disk
// cache has it.
void cache_public_page(Chromium& chromium, Site& site) {
  chromium.open(site.get_url("/public.html"));
  chromium.evaluate_script("window.marker = 1");
  chromium.open(site.get_url("/_gate/health"));
  chromium.go_back();
  BOOST_TEST_REQUIRE(chromium.evaluate_script("return window.marker") == "1");
  std::filesystem::remove(site.web.get_directory().get_path("www/public.html"));
}

void open_protected_pages(Chromium& chromium, const Lines& urls) {
  chromium.open(urls.front());
  chromium.log_in("ann", kPassword);
  for (const std::string& url : urls) {
    if (chromium.get_url() != url) chromium.open(url);
    BOOST_TEST_REQUIRE(chromium.get_text("h1") == "Secret", url);
  }
}

void log_out(Chromium& chromium, const std::string& logout_url) {
  chromium.open(logout_url);
  chromium.click_and_wait("button");
  BOOST_TEST_REQUIRE(chromium.get_text("h1") == "You are logged out");
}

// A shorter max_lifetime applies to existing sessions, which expire before the one created here.
void expire_sessions(Site& site) {
  GateConfig config = site.gate.get_config();
  config.session = "idle_timeout = '1s'\nmax_lifetime = '1s'";
  site.gate.reload(config);
  const std::string cookie = site.gate.create_session("bob");
  BOOST_TEST_REQUIRE(wait_until([&] { return site.get("/wiki/", cookie).status == 401; }));
}

void expect_login_on_back(Chromium& chromium, const Lines& urls) {
  chromium.go_back();  // To the logout form.
  for (auto url = urls.rbegin(); url != urls.rend(); ++url) {
    chromium.go_back();
    BOOST_TEST(chromium.get_text("h1") == "Log in", "Back to " << *url);
  }
}

void expect_login(Chromium& chromium, const Lines& urls, const std::string& context) {
  for (const std::string& url : urls) {
    chromium.open(url);
    BOOST_TEST(chromium.get_text("h1") == "Log in", context << ": " << url);
  }
}

void expect_login_in_new_tab(Chromium& chromium, const Lines& urls, const std::string& context) {
  for (const std::string& url : urls) {
    chromium.open_in_new_tab(url);
    BOOST_TEST(chromium.get_text("h1") == "Log in", "new tab after " << context << ": " << url);
  }
}

BOOST_AUTO_TEST_SUITE(browser_cache)

ON_EVERY_FRONTEND(no_domain_shows_a_protected_page_after_logout_or_revocation_without_tls) {
  std::atomic<int> asset_request_count = 0;
  MultiDomainSite site(frontend, make_cacheable_site(asset_request_count));
  backdate_files(site);
  Chromium chromium;
  cache_public_page(chromium, site);

  // A page that was requested again is no longer cached, so each step has its own URLs.
  const Lines tab_urls{site.get_sibling_url("/wiki/?tab")};
  const Lines restart_urls{site.get_sibling_url("/files/report.html")};
  const Lines revoked_urls{site.get_portal_url("/files/report.html?revoked")};
  const Lines expired_urls{site.get_portal_url("/files/report.html?expired")};
  const Lines history{site.get_other_domain_url("/wiki/"), site.get_sibling_url("/wiki/"),
                      site.get_portal_url("/files/report.html")};
  // The redirect target of a login with cross-domain SSO is the hardest page to evict from the
  // memory cache.
  open_protected_pages(chromium, history);
  const std::string first_tab = chromium.send_command("GET", "/window");
  for (const std::string& url : tab_urls + restart_urls) {
    chromium.open_in_new_tab(url);
    BOOST_TEST_REQUIRE(chromium.get_text("h1") == "Secret");
  }
  chromium.send_command("POST", "/window", R"({"handle":)" + first_tab + '}');
  BOOST_TEST(asset_request_count == 4);  // One script and one image for each of two hosts.

  log_out(chromium, site.get_portal_url("/_gate/logout"));
  expect_login_on_back(chromium, history);
  expect_login_in_new_tab(chromium, tab_urls, "logout");

  open_protected_pages(chromium, revoked_urls);
  site.gate.run_command_checked({"session", "revoke", "--user", "ann"});
  expect_login_in_new_tab(chromium, revoked_urls, "revocation");

  open_protected_pages(chromium, expired_urls);
  expire_sessions(site);
  expect_login_in_new_tab(chromium, expired_urls, "expiry");

  chromium.restart();
  expect_login(chromium, restart_urls, "restart");
  chromium.open(site.get_url("/public.html"));
  BOOST_TEST(chromium.get_text("h1") == "Public");  // The profile has kept its disk cache.
}

BOOST_AUTO_TEST_CASE(nginx_server_with_its_own_add_header_shows_no_protected_page_after_logout) {
  std::atomic<int> asset_request_count = 0;
  SiteConfig config = make_cacheable_site(asset_request_count);
  config.gate.cookie = "";
  config.web.tls = true;
  config.web.host.nginx = kHstsHeader;
  MultiDomainSite site(Frontend::kNginx, config);
  backdate_files(site);
  Chromium chromium({.certificate_path = site.web.get_directory().get_path("tls.crt")});
  cache_public_page(chromium, site);

  const Lines history{site.get_portal_url("/files/report.html"), site.get_portal_url("/wiki/"),
                      site.get_other_domain_url("/files/report.html"),
                      site.get_other_domain_url("/wiki/")};
  const Lines sibling_urls{site.get_sibling_url("/files/report.html"),
                           site.get_sibling_url("/wiki/")};
  open_protected_pages(chromium, sibling_urls + history);
  log_out(chromium, site.get_portal_url("/_gate/logout"));
  expect_login_on_back(chromium, history);
  chromium.restart();
  expect_login(chromium, sibling_urls, "restart");
  chromium.open(site.get_url("/public.html"));
  BOOST_TEST(chromium.get_text("h1") == "Public");
}

ON_EVERY_FRONTEND(documents_are_no_store_and_subresources_private_whatever_else_is_set) {
  const auto app = [](const Message& request) {
    Response response =
        make_response(request.get_header("X-Type"), request.get_header("X-Cache-Control"));
    if (!request.get_header("If-None-Match").empty()) response.status = 304;
    return response;
  };
  const Site site(
      frontend,
      {.gate = {.tables = "[app.open]\nallow = '*'\npublic = true"},
       .web = {.locations = {{"/open/", "open"},
                             {"/unprotected/", ""},
                             {"/admin/",
                              "wiki",
                              Backend::kStatic,
                              {"expires 1d;", "Header always set Cache-Control max-age=86400"}}},
               .global = {kHstsHeader, "Header always set Strict-Transport-Security max-age=600"},
               .app = app}});
  const std::string cookie = site.log_in("ann");
  const auto get_cache_control = [&](const std::string& path, const Lines& headers) {
    const Response response = site.get(path, cookie, headers);
    BOOST_TEST(response.get_header("Strict-Transport-Security") == "max-age=600");
    return response.get_header("Cache-Control");
  };
  const auto expect_no_store = [&](const std::string& path, const Lines& headers) {
    const std::string value = get_cache_control(path, headers);
    BOOST_TEST((value.contains("private") && value.contains("no-store")), path << ": " << value);
  };
  const std::string cacheable = "X-Cache-Control: max-age=600";

  for (const std::string type : {"text/html", "application/json", "application/pdf", "text/csv"}) {
    expect_no_store("/wiki/", {"X-Type: " + type, cacheable});
  }
  for (const char* path : {"/admin/", "/cgi/", "/files/", "/files/missing"})
    expect_no_store(path, {});
  expect_no_store("/wiki/", {"X-Type: image/png", cacheable, kAcceptHtml});
  expect_no_store("/wiki/", {"X-Type: image/png", "X-Cache-Control: no-store"});

  for (const std::string type :
       {"text/css; charset=utf-8", "application/javascript", "image/png", "font/woff2"}) {
    const std::string value = get_cache_control("/wiki/", {"X-Type: " + type, cacheable});
    BOOST_TEST((value == "max-age=600, private" || value == "private, max-age=600"), value);
  }
  BOOST_TEST(get_cache_control("/wiki/", {"If-None-Match: \"1\""}) == "private");
  BOOST_TEST(get_cache_control("/unprotected/", {cacheable}) == "max-age=600");
  if (frontend == Frontend::kApacheStock) return;  // It does not support public apps.
  expect_no_store("/open/", {});
  BOOST_TEST(site.get("/open/", "", {cacheable}).get_header("Cache-Control") == "max-age=600");
}

BOOST_AUTO_TEST_CASE(doctor_reports_add_header_that_cancels_no_store_and_remedy_works) {
  const std::string advice = "include sessiongate/cache-control.conf;";
  const auto app = [](const Message&) { return make_response("text/html", "no-store"); };
  const Site site(
      Frontend::kNginx,
      {.web = {
           .locations = {{"/fixed/", "wiki", Backend::kStatic, {.nginx = kHstsHeader + advice}}},
           .host = {.nginx = kHstsHeader},
           .app = app}});
  expect_problem(run_doctor(site, "/files/"), "page_cacheable", advice);
  BOOST_TEST(has_finding(run_doctor(site, "/fixed/"), "ok", "cache_control"));

  const std::string cookie = site.log_in("ann");
  BOOST_TEST(site.get("/wiki/", cookie).get_header("Cache-Control") == "no-store");
  for (const char* path : {"/files/", "/fixed/"}) {
    BOOST_TEST(site.get(path, cookie).get_header("Strict-Transport-Security") == "max-age=600");
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
