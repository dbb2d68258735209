#include <boost/test/unit_test.hpp>

#include "lib/base/text.h"
#include "lib/http/cookie.h"
#include "lib/http/message.h"
#include "lib/http/network.h"
#include "lib/http/url.h"

namespace sessiongate {
namespace {

bool is_in_network(const char* address, const char* network) {
  return Network::parse(network).value().contains(Network::parse(address).value());
}

BOOST_AUTO_TEST_SUITE(web_text)

BOOST_AUTO_TEST_CASE(gate_cookies_are_stripped_and_others_are_preserved) {
  BOOST_TEST(remove_own_cookies("a=1; sessiongate=x; b=2") == "a=1; b=2");
  BOOST_TEST(remove_own_cookies("__Host-sessiongate=x;__Secure-sessiongate-device=y") == "");
  BOOST_TEST(remove_own_cookies("a=1, sessiongate=x, b=2") == "a=1; b=2");
  BOOST_TEST(remove_own_cookies("a=1," + std::string(40, ' ') + "sessiongate=x") == "a=1");
  const std::string others =
      R"(j={"a":1, "b":"x=y"}; bare; =v; mysessiongate=1; long=)" + std::string(900, ',') + "end";
  BOOST_TEST(remove_own_cookies(others + "; sessiongate=x") == others);
}

BOOST_AUTO_TEST_CASE(comma_in_other_cookie_neither_injects_nor_hides_gate_cookie) {
  const auto get_device_cookie_after = [](const std::string& others) {
    return std::string(find_own_cookie(others + "__Host-sessiongate-device=x", {}, "device"));
  };
  for (const char* others : {"a=1,", "a=1, ", "a=1; ,"})
    BOOST_TEST(get_device_cookie_after(others) == "", others);
  for (const char* others : {",; ", "a=1,; ", "a=1,sessiongate=y,; "}) {
    BOOST_TEST(get_device_cookie_after(others) == "x", others);
  }
}

BOOST_AUTO_TEST_CASE(cookie_uses_strictest_applicable_prefix) {
  BOOST_TEST(format_set_cookie({}, "a.test", {.value = "v"}) ==
             "__Host-sessiongate=v; Path=/; HttpOnly; SameSite=Lax; Secure");
  const CookieOptions shared{.domain = "a.test"};
  BOOST_TEST(
      format_set_cookie(shared, "b.a.test", {}) ==
      "__Secure-sessiongate=; Path=/; Domain=a.test; Max-Age=0; HttpOnly; SameSite=Lax; Secure");
  BOOST_TEST(format_set_cookie(shared, "ba.test", {.value = "v"}).find("Domain") ==
             std::string::npos);
}

BOOST_AUTO_TEST_CASE(form_encoding_round_trips_every_byte) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  BOOST_TEST(Form("a=1&&v=" + percent_encode(bytes) + "&v=2")["v"] == bytes);
  BOOST_TEST(Form("v=50%+off%2&w=%zz%-1")["v"] == "50% off%2");
  BOOST_TEST(Form("w=%zz%-1")["w"] == "%zz%-1");
}

BOOST_AUTO_TEST_CASE(ambiguous_urls_are_rejected) {
  for (const char* url :
       {"http://a.test@b.test/", "http://a.test\\@b.test/", "http://a.test:80:81/", "http:/a.test",
        "http:///a.test", "javascript://a.test/", "http://a.test\t/", "http://a%2etest/",
        "http://[::1/"}) {
    BOOST_TEST(!Url::parse(url).has_value(), url);
  }
  BOOST_TEST(Url::parse("HTTPS://A.test:443?q").value().get_origin() == "https://a.test");
  BOOST_TEST(Url::parse("http://[::1]:81/x").value().matches_host("[::1]:81"));
  BOOST_TEST(!Url::parse("http://a.test:81").value().matches_host("a.test"));
}

BOOST_AUTO_TEST_CASE(post_initiator_is_derived_from_origin_header) {
  const auto get_post_initiator = [](std::string_view scheme, std::string_view origin) {
    return get_initiator({.scheme = scheme, .host = "a.test", .origin = origin});
  };
  BOOST_TEST(
      (get_post_initiator("http", "https://a.test") == Initiator::kSameOrigin));  // TLS offloaded.
  BOOST_TEST((get_post_initiator("https", "http://a.test") == Initiator::kCrossOrigin));
  BOOST_TEST((get_post_initiator("https", "https://a.test:8443") == Initiator::kCrossOrigin));
  BOOST_TEST((get_post_initiator("https", "null") == Initiator::kCrossOrigin));
  BOOST_TEST((get_post_initiator("https", "") == Initiator::kUnknown));
}

BOOST_AUTO_TEST_CASE(network_contains_only_addresses_in_its_prefix) {
  BOOST_TEST(is_in_network("10.1.255.3", "10.0.0.0/15"));
  BOOST_TEST(!is_in_network("10.2.0.0", "10.0.0.0/15"));
  BOOST_TEST(is_in_network("::ffff:10.0.0.1", "10.0.0.0/8"));
  BOOST_TEST(is_in_network("2001:db8::1", "2001:db8::/32"));
  BOOST_TEST(!is_in_network("2001:db8::1", "0.0.0.0/0"));
  for (const char* text : {"10.0.0.0/33", "10.0.0.0/", "10.0.0", "office", "unix:"}) {
    BOOST_TEST(!Network::parse(text).has_value(), text);
  }
}

BOOST_AUTO_TEST_CASE(clean_text_is_utf8_without_controls) {
  BOOST_TEST(is_printable_utf8("Zoë Тест"));
  for (const char* text : {"a\nb", "\xc3", "\xc0\x80", "\xed\xa0\x80", "\xc2\x85"}) {
    BOOST_TEST(!is_printable_utf8(text));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate
