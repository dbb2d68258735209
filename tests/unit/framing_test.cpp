#include "module/server/fastcgi/framing.h"

#include <boost/test/unit_test.hpp>

#include "tests/support/fastcgi.h"

namespace sessiongate::test {
namespace {

using fastcgi::encode_record;
using fastcgi::Role;
using fastcgi::Type;

Framing::State get_framing_state(const std::string& bytes) { return measure_request(bytes).state; }

std::string make_authorizer_request(const std::string& params) {
  return fastcgi::encode_begin_request(Role::kAuthorizer) + encode_record(Type::kParams, params) +
         encode_record(Type::kParams, "");
}

BOOST_AUTO_TEST_SUITE(framing)

BOOST_AUTO_TEST_CASE(request_is_incomplete_until_last_byte) {
  const std::string request =
      fastcgi::encode_request({{"A", "1"}, {"B", std::string(300, 'b')}}, "body");
  for (std::size_t size = 0; size < request.size(); ++size) {
    BOOST_TEST((get_framing_state(request.substr(0, size)) == Framing::kIncomplete), size);
  }
  const Framing complete_framing = measure_request(request + "more");
  BOOST_TEST((complete_framing.state == Framing::kComplete));
  BOOST_TEST(complete_framing.size == request.size());
  BOOST_TEST(complete_framing.body_size == 4U);
}

BOOST_AUTO_TEST_CASE(pair_may_span_records_but_truncated_pair_is_rejected) {
  const std::string pair = fastcgi::encode_pairs({{"NAME", std::string(200, 'v')}});
  for (std::size_t split_offset = 1; split_offset < pair.size(); ++split_offset) {
    const std::string spanning = fastcgi::encode_begin_request(Role::kAuthorizer) +
                                 encode_record(Type::kParams, pair.substr(0, split_offset)) +
                                 encode_record(Type::kParams, pair.substr(split_offset)) +
                                 encode_record(Type::kParams, "");
    BOOST_TEST((get_framing_state(spanning) == Framing::kComplete), split_offset);
    BOOST_TEST((get_framing_state(make_authorizer_request(pair.substr(0, split_offset))) ==
                Framing::kMalformed),
               split_offset);
  }
}

BOOST_AUTO_TEST_CASE(pairs_that_libfcgi_misparses_are_rejected) {
  using namespace std::string_literals;
  for (const std::string& params :
       {fastcgi::encode_pairs({{"SG_APP=admin", "x"}}),
        fastcgi::encode_pairs({{"SG_APP", "wiki\0x"s}}), "\xc0\0\0\0\xc0\0\0\0"s}) {
    BOOST_TEST((get_framing_state(make_authorizer_request(params)) == Framing::kMalformed));
  }
  BOOST_TEST((get_framing_state("GET / HTTP/1.1\r\n") == Framing::kMalformed));
}

BOOST_AUTO_TEST_CASE(padding_that_libfcgi_parses_as_records_is_rejected) {
  const auto add_padding = [](std::string bytes) {
    bytes.at(6) = 8;
    return bytes + encode_record(Type::kStdin, "");
  };
  const std::string start = fastcgi::encode_begin_request(Role::kResponder);
  const std::string params = encode_record(Type::kParams, fastcgi::encode_pairs({{"A", "1"}}));
  const std::string no_params = encode_record(Type::kParams, "");
  const std::string no_body = encode_record(Type::kStdin, "");
  BOOST_TEST(
      (get_framing_state(start + add_padding(params) + no_params + no_body) == Framing::kComplete));
  BOOST_TEST((get_framing_state(add_padding(start) + params + no_params + no_body) ==
              Framing::kMalformed));
  BOOST_TEST((get_framing_state(start + params + add_padding(no_params) + no_body) ==
              Framing::kMalformed));
  BOOST_TEST((get_framing_state(start + params + no_params + add_padding(no_body)) ==
              Framing::kMalformed));
}

BOOST_AUTO_TEST_CASE(size_limits_apply_before_request_is_complete) {
  const std::string start = fastcgi::encode_begin_request(Role::kResponder);
  const std::string chunk(40'000, 'x');
  BOOST_TEST((get_framing_state(start + encode_record(Type::kParams, chunk) +
                                encode_record(Type::kParams, chunk)) == Framing::kMalformed));
  BOOST_TEST((get_framing_state(start + encode_record(Type::kParams, "") +
                                encode_record(Type::kStdin, chunk)) == Framing::kBodyTooLarge));
  BOOST_TEST((get_framing_state(fastcgi::encode_request(
                  {}, std::string(kMaxRequestBodyBytes, 'x'))) == Framing::kComplete));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
