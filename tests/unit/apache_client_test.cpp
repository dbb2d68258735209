#include <boost/test/unit_test.hpp>

#include "apache/client/decision_cache.h"
#include "apache/client/fastcgi.h"
#include "apache/client/header_name.h"
#include "tests/support/fastcgi.h"

namespace sessiongate::apache {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using test::fastcgi::encode_record;
using test::fastcgi::Type;

std::string encode_response(const std::string& output) {
  return encode_record(Type::kStdout, output) + encode_record(Type::kStdout, "") +
         encode_record(Type::kEnd, std::string(8, '\0'));
}

std::shared_ptr<const GateResponse> make_allow_response(const std::string& reuse,
                                                        const std::string& vary = {},
                                                        int status = 200) {
  return std::make_shared<const GateResponse>(GateResponse{
      .status = status, .headers = {{"SG-Reuse", reuse}, {"SG-Vary", vary}}, .body = {}});
}

constexpr AuthzParameters kRequest = {"wiki", "sessiongate=a", "",        "https",
                                      "GET",  "/page",         "10.0.0.1"};

AuthzParameters replace_parameter(ParameterIndex parameter_index, std::string_view value) {
  AuthzParameters request = kRequest;
  request[parameter_index] = value;
  return request;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(apache_client)

BOOST_AUTO_TEST_CASE(response_split_across_records_at_any_offset_is_parsed) {
  const std::string output = "Status: 403 Forbidden\r\nSet-Cookie: a\r\nSet-Cookie: b\r\n\r\nno\n";
  for (std::size_t split_offset = 1; split_offset < output.size(); ++split_offset) {
    const ParseResult parsed =
        parse_response(encode_record(Type::kStdout, output.substr(0, split_offset)) +
                       encode_response(output.substr(split_offset)));
    const auto& response = std::get<GateResponse>(parsed);
    BOOST_TEST(response.status == 403);
    BOOST_TEST(response.headers.size() == 2U);
    BOOST_TEST(response.body == "no\n");
  }
}

BOOST_AUTO_TEST_CASE(truncated_allow_response_is_incomplete) {
  const std::string complete_response =
      encode_response("Status: 200 OK\r\nVariable-SG_USER: ann\r\n\r\n");
  for (std::size_t size = 0; size < complete_response.size(); ++size) {
    BOOST_TEST(
        std::holds_alternative<Incomplete>(parse_response(complete_response.substr(0, size))));
  }
  BOOST_TEST(
      std::get<GateResponse>(parse_response(complete_response)).get_header("Variable-SG_USER") ==
      "ann");
}

BOOST_AUTO_TEST_CASE(invalid_or_ambiguous_response_is_malformed) {
  const std::string valid_output = "Status: 200 OK\r\n\r\n";
  for (const std::string& bytes :
       {encode_response("Variable-SG_USER: ann\r\n\r\n"), encode_response("Status: 200 OK\r\n"),
        encode_response("Status: 403\r\n" + valid_output), encode_response("Status: 2000\r\n\r\n"),
        encode_response("Status: 20x\r\n\r\n"), encode_response("Status: 100\r\n\r\n"),
        encode_response("A: b\rC: d\r\n" + valid_output),
        encode_response("A: b\0c\r\n"s + valid_output),
        encode_response("A b: c\r\n" + valid_output), encode_response("A\r\n" + valid_output),
        encode_response(valid_output) + "x",
        encode_record(Type::kStdout, valid_output) + encode_record(Type::kEnd, "\0\0\0\0\2\0\0\0"s),
        encode_record(Type::kStdin, "") + encode_response(valid_output), "HTTP/1.1 200 OK\r\n\r\n"s,
        std::string(kMaxResponseBytes + 1, '\1')}) {
    BOOST_TEST(std::holds_alternative<Malformed>(parse_response(bytes)));
  }
}

BOOST_AUTO_TEST_CASE(request_encodes_long_values_and_omits_empty_values) {
  const std::string cookie(300, 'c');
  const auto parameters = std::to_array<Parameter>({{"A", "1"}, {"B", ""}, {"C", cookie}});
  BOOST_TEST(encode_authz_request(parameters) ==
             test::fastcgi::encode_begin_request(test::fastcgi::Role::kAuthorizer) +
                 encode_record(Type::kParams, "\1\1A1\1\x80\0\1\x2c"s + "C" + cookie) +
                 encode_record(Type::kParams, ""));
}

BOOST_AUTO_TEST_CASE(header_comparison_ignores_case_and_punctuation) {
  BOOST_TEST(is_same_header("Remote-User", "rEMOTE~user"));
  BOOST_TEST(!is_same_header("Remote-User", "Remote0User"));
  BOOST_TEST(!is_same_header("Remote-User", "Remote-Users"));
}

BOOST_AUTO_TEST_CASE(cache_ttl_starts_at_request_time) {
  DecisionCache cache;
  cache.insert_if_cacheable(kRequest, 1s, make_allow_response("250"));
  BOOST_TEST(cache.find(kRequest, 1249ms) != nullptr);
  BOOST_TEST(cache.find(kRequest, 1250ms) == nullptr);
}

BOOST_AUTO_TEST_CASE(cache_hit_requires_equal_credentials_and_vary_parameters) {
  DecisionCache cache;
  cache.insert_if_cacheable(kRequest, 1s,
                            make_allow_response("250", "REQUEST_METHOD, REMOTE_ADDR"));
  BOOST_TEST(cache.find(replace_parameter(kUri, "/other"), 1s) != nullptr);
  for (const ParameterIndex parameter_index : {kApp, kCookie, kAuthorization, kMethod, kAddress}) {
    BOOST_TEST(cache.find(replace_parameter(parameter_index, "other"), 1s) == nullptr);
  }
}

BOOST_AUTO_TEST_CASE(denial_or_invalid_cache_header_is_not_cached) {
  for (const auto& response :
       {make_allow_response(""), make_allow_response("-1"), make_allow_response("250ms"),
        make_allow_response("99999999999"), make_allow_response("250", "HTTP_X_UNKNOWN"),
        make_allow_response("250", "", 403)}) {
    DecisionCache cache;
    cache.insert_if_cacheable(kRequest, 1s, response);
    BOOST_TEST(cache.find(kRequest, 1s) == nullptr);
  }
}

BOOST_AUTO_TEST_CASE(cache_entry_size_and_count_are_bounded) {
  DecisionCache cache;
  const auto response = make_allow_response("250");
  const std::string oversized_value(DecisionCache::kMaxEntryBytes, 'c');
  cache.insert_if_cacheable(replace_parameter(kCookie, oversized_value), 1s, response);
  BOOST_TEST(response.use_count() == 1);

  for (std::size_t i = 0; i < 10 * DecisionCache::kCapacity; ++i) {
    cache.insert_if_cacheable(replace_parameter(kCookie, std::to_string(i)), 1s, response);
  }
  BOOST_TEST(static_cast<std::size_t>(response.use_count()) == DecisionCache::kCapacity + 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::apache
