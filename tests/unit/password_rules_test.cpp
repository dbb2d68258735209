#include "module/authn/password/password_rules.h"

#include <boost/test/unit_test.hpp>

#include "module/authn/password/common_passwords.h"
#include "tests/support/message.h"

namespace sessiongate::test {
namespace {

std::string get_validation_result(std::string_view password) {
  const Identity owner{.user = "zkorvalpt", .name = "Zoë Vrbančić", .email = "zq7x@plovdex.test"};
  const auto error = validate_new_password(password, owner, "Quarvex Intranet");
  return error ? std::string(error->reason) : "fit";
}

BOOST_AUTO_TEST_SUITE(password_rules)

BOOST_AUTO_TEST_CASE(minimum_length_counts_characters_not_bytes) {
  BOOST_TEST(get_validation_result("1234567") == "password_unfit");
  BOOST_TEST(get_validation_result("пароль7") == "password_unfit");
  BOOST_TEST(get_validation_result("пароль78") == "fit");
  BOOST_TEST(get_validation_result(std::string(1025, 'x')) == "password_unfit");
  BOOST_TEST(get_validation_result("caf\xE9 in Latin-1") == "password_unfit");
}

BOOST_AUTO_TEST_CASE(common_passwords_are_rejected) {
  const auto listed = split_lines(std::string(get_common_passwords().substr(1)));
  BOOST_TEST(listed.size() > 10'000U);
  for (const std::string& password : listed) {
    BOOST_TEST_REQUIRE(get_validation_result(password) != "fit", password);
  }
  for (const char* weak_password :
       {"password", "P@ssw0rd", "Password123!", "Q1Q2Q3Q4Q5", "11111111", "abcdefghijkl",
        "qwertyuiop123", "01011980", "Jennifer"}) {
    BOOST_TEST(get_validation_result(weak_password) == "password_common", weak_password);
  }
}

BOOST_AUTO_TEST_CASE(passwords_based_on_user_or_site_name_are_rejected) {
  for (const char* name_password :
       {"zkorvalpt", "ZKorvalpt1", "Vrbančić1984", "Vrbanc\u030Cic\u0301!", "zq7x@plovdex.test",
        "Plovdex123", "Quarvex2027", "Quarvex Intranet"}) {
    BOOST_TEST(get_validation_result(name_password) == "password_is_a_name", name_password);
  }
  BOOST_TEST(get_validation_result("Sessiongate2027") != "fit");
  BOOST_TEST(get_validation_result("zkorvalpt rows past nine herons") == "fit");
}

BOOST_AUTO_TEST_CASE(any_character_class_is_accepted_up_to_max_length) {
  for (const char* valid_password :
       {"qhzmvkwp", "739204858163", "plum anchor violin", "雨の日に青い傘をさす"}) {
    BOOST_TEST(get_validation_result(valid_password) == "fit", valid_password);
  }
  std::string long_password;
  while (long_password.size() < kMaxPasswordBytes)
    long_password += std::to_string(long_password.size() * 7919) + 'k';
  BOOST_TEST(get_validation_result(long_password.substr(0, 64)) == "fit");
  BOOST_TEST(get_validation_result(long_password.substr(0, kMaxPasswordBytes)) == "fit");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
