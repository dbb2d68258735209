#include "module/authn/totp/totp_service.h"

#include <boost/test/unit_test.hpp>

#include "lib/base/text.h"
#include "tests/support/users.h"

namespace sessiongate::test {
namespace {

std::string generate_code(const Enrolment& enrolment, const std::string& when = "now") {
  return std::string(
      trim(run_process_checked({"oathtool", "--totp", "-b", "-N", when, enrolment.secret})));
}

struct EnrolmentFixture : UserDirectoryFixture {
  RecoveryCodes confirm_enrolment() {
    first_code = generate_code(enrolment);
    return std::get<RecoveryCodes>(totp.confirm_enrolment(ann, enrolment.ticket, first_code));
  }

  bool is_code_accepted(const std::string& code) {
    return std::holds_alternative<CodeAccepted>(totp.verify_code(ann, code));
  }

  Identity ann = log_in_checked("ann");
  TotpService totp{directory->get_database(), keys};
  Enrolment enrolment = totp.begin_enrolment(ann, "Our & Site");
  std::string first_code;
};

BOOST_FIXTURE_TEST_SUITE(second_factors, EnrolmentFixture)

BOOST_AUTO_TEST_CASE(enrolment_is_stored_after_first_valid_code) {
  BOOST_TEST(enrolment.uri == "otpauth://totp/Our%20%26%20Site:ann?secret=" + enrolment.secret +
                                  "&issuer=Our%20%26%20Site");
  BOOST_TEST(std::get<Denied>(totp.confirm_enrolment(ann, enrolment.ticket, "")).reason ==
             "wrong_code");
  BOOST_TEST(!totp.get_status(ann).enrolled);
  BOOST_TEST(totp.begin_enrolment(ann, "x", enrolment.ticket).secret == enrolment.secret);

  BOOST_TEST(confirm_enrolment().size() == 10);
  BOOST_TEST(totp.get_status(ann).enrolled);
  const Enrolment second = totp.begin_enrolment(ann, "x");
  BOOST_TEST(
      std::get<Denied>(totp.confirm_enrolment(ann, second.ticket, generate_code(second))).reason ==
      "already_enrolled");
}

BOOST_AUTO_TEST_CASE(second_factor_is_bound_to_name_and_source) {
  Identity same_name_user = ann;
  same_name_user.source = "ldap";
  BOOST_TEST(totp.begin_enrolment(same_name_user, "x", enrolment.ticket).secret !=
             enrolment.secret);
  const RecoveryCodes codes = confirm_enrolment();
  BOOST_TEST(std::get<Denied>(totp.verify_code(same_name_user, codes.at(0))).reason ==
             "not_enrolled");
  BOOST_TEST(!totp.remove_enrolment(same_name_user));
  BOOST_TEST(totp.remove_enrolment(ann));
  BOOST_TEST(!is_code_accepted(codes.at(0)));
}

BOOST_AUTO_TEST_CASE(renaming_user_or_source_does_not_bypass_second_factor) {
  confirm_enrolment();
  const std::string expected_denial = "denied: renamed_with_second_factor";
  temp_directory.write("sessiongate.toml", std::string(kHtpasswdSection) + "name = 'staff'");
  BOOST_TEST(format_lookup(open_directory()->authenticate("ann", kPassword)) == expected_denial);
  BOOST_TEST(log_in("ann") == "ann staff");

  temp_directory.write("users.htpasswd", make_htpasswd_line("Ann"));
  BOOST_TEST(log_in("ann") == expected_denial);
  totp.remove_enrolment(ann);
  BOOST_TEST(log_in("ann") == "Ann");
}

BOOST_AUTO_TEST_CASE(totp_code_is_single_use_across_gates) {
  confirm_enrolment();
  BOOST_TEST(!is_code_accepted(first_code));
  BOOST_TEST(!is_code_accepted(generate_code(enrolment, "now + 5 minutes")));
  const std::string next = generate_code(enrolment, "now + 30 seconds").insert(3, " ");
  BOOST_TEST(count_in_parallel(6, [&](int) {
               const auto gate = open_directory();
               return std::holds_alternative<CodeAccepted>(
                   TotpService(gate->get_database(), keys).verify_code(ann, next));
             }) == 1);
}

BOOST_AUTO_TEST_CASE(recovery_code_is_single_use_and_invalid_after_renewal) {
  const RecoveryCodes codes = confirm_enrolment();
  BOOST_TEST(is_code_accepted(replace_all(codes.at(3), "-", " ")));
  BOOST_TEST(!is_code_accepted(codes.at(3)));
  BOOST_TEST(totp.get_status(ann).recovery_code_count == 9);
  BOOST_TEST(!contains(read_file(temp_directory.get_path("accounts.db")), codes.at(4)));
  BOOST_TEST(!contains(read_file(temp_directory.get_path("accounts.db")), enrolment.secret));

  const RecoveryCodes renewed = totp.renew_recovery_codes(ann);
  BOOST_TEST(!is_code_accepted(codes.at(4)));
  BOOST_TEST(is_code_accepted(renewed.at(9)));
}

BOOST_AUTO_TEST_CASE(wrong_codes_start_backoff_and_recovery_code_resets_it) {
  const RecoveryCodes codes = confirm_enrolment();
  const std::string next = generate_code(enrolment, "now + 30 seconds");
  for (int attempt = 0; attempt < 5; ++attempt) {
    BOOST_TEST(std::holds_alternative<Denied>(totp.verify_code(ann, "12345")));
  }
  BOOST_TEST(std::holds_alternative<TooManyCodes>(totp.verify_code(ann, next)));
  BOOST_TEST(is_code_accepted(codes.at(0)));
  BOOST_TEST(is_code_accepted(next));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
