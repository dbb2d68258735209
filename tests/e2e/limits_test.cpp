// Boundary tests for the request limits in docs/security.md.

#include "module/server/fastcgi/framing.h"
#include "tests/support/scenario.h"
#include "tests/support/usage.h"

namespace sessiongate::test {
namespace {

#ifdef __SANITIZE_ADDRESS__
// AddressSanitizer quarantines freed memory, and gives each new thread a second stack.
constexpr std::size_t kMaxGrowthKilobytes = 16384;
#else
constexpr std::size_t kMaxGrowthKilobytes = 8192;
#endif

// Web server limits far above the gate's.
const WebConfig kHighLimitsConfig{
    .global = {.nginx = "large_client_header_buffers 4 512k; client_max_body_size 0;",
               .apache = "LimitRequestLine 500000\nLimitRequestFieldSize 500000"}};

std::string repeat_text(const std::string& text, std::size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

std::size_t get_peak_rss_kilobytes(Site& site) {
  return read_proc_status(site.gate.get_process(), "VmHWM");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(limits)

ON_NGINX_AND_MODULE(cookies_and_url_are_limited_to_64_kib) {
  Site site(frontend, {.web = kHighLimitsConfig});
  const std::string ann = site.gate.create_session("ann");
  const auto get_status = [&](std::size_t cookie_bytes, std::size_t url_bytes) {
    return site
        .get("/files/index.html?" + std::string(url_bytes, 'q'),
             repeat_text("a=1; ", cookie_bytes / 5) + ann)
        .status;
  };
  BOOST_TEST_REQUIRE(get_status(0, 0) == 200);
  const std::size_t before = get_peak_rss_kilobytes(site);
  const std::size_t max_bytes = kMaxParamBytes - 1000;
  BOOST_TEST(get_status(max_bytes, 0) == 200);
  BOOST_TEST(get_status(0, max_bytes) == 200);
  // The module may reuse a cached decision for any URL, so these requests have distinct cookies.
  BOOST_TEST(get_status(kMaxParamBytes, 0) == 503);
  BOOST_TEST(get_status(10, kMaxParamBytes) == 503);
  BOOST_TEST(get_status(40'000, 40'000) == 503);
  BOOST_TEST(get_status(400'000, 400'000) == 503);
  BOOST_TEST(get_peak_rss_kilobytes(site) < before + kMaxGrowthKilobytes);
  BOOST_TEST(get_status(0, 0) == 200);
}

BOOST_AUTO_TEST_CASE(stock_apache_denies_cookies_over_limit) {
  Site site(Frontend::kApacheStock, {.web = kHighLimitsConfig});
  const std::string ann = site.gate.create_session("ann");
  BOOST_TEST(site.get("/wiki/", repeat_text("a=1; ", kMaxParamBytes / 5) + ann).status >= 400);
  BOOST_TEST(site.web.get_app().get_request_count() == 0);
  BOOST_TEST(site.get("/wiki/", repeat_text("a=1; ", 1600) + ann).status == 200);
}

ON_EVERY_FRONTEND(more_than_16_authentic_cookies_are_denied) {
  Site site(frontend);
  const std::string ann = site.gate.create_session("ann") + "; ";
  BOOST_TEST(site.get("/wiki/", repeat_text(ann, 16)).status == 200);
  BOOST_TEST(site.get("/wiki/", repeat_text(ann, 17)).status == 401);
}

ON_EVERY_FRONTEND(form_body_is_limited_to_32_kib) {
  Site site(frontend, {.web = kHighLimitsConfig});
  const auto get_status = [&](std::size_t bytes) {
    const std::string body = repeat_text("a&", bytes / 2);
    return send_http_request({.method = "POST", .url = site.get_url("/_gate/logout"), .body = body})
        .status;
  };
  BOOST_TEST_REQUIRE(get_status(0) == 303);
  const std::size_t before = get_peak_rss_kilobytes(site);
  BOOST_TEST(get_status(kMaxRequestBodyBytes) == 303);
  BOOST_TEST(get_status(kMaxRequestBodyBytes + 2) == 413);
  BOOST_TEST(get_status(60'000) == 413);
  BOOST_TEST(get_peak_rss_kilobytes(site) < before + kMaxGrowthKilobytes);
}

BOOST_AUTO_TEST_CASE(module_filters_connection_header_with_4000_options) {
  Site site(Frontend::kApacheModule);
  const std::string ann = site.gate.create_session("ann");
  const Response response =
      site.get("/cgi/", ann, {"Connection: Remote-User," + repeat_text("a,", 4000) + "z"});
  BOOST_TEST(response.parse_echo().get_header("HTTP_CONNECTION") == repeat_text("a, ", 4000) + "z");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
