#include "module/authn/password/password_hash.h"

#include <boost/test/unit_test.hpp>

#include "lib/base/text.h"
#include "tests/support/gate.h"

namespace sessiongate::test {
namespace {

void expect_hash_matches(const std::string& password, const std::string& hash) {
  BOOST_TEST_CONTEXT(hash) {
    BOOST_TEST(verify_password(password, hash));
    BOOST_TEST(!verify_password("x" + password, hash));
    BOOST_TEST(!verify_password("", hash));
    BOOST_TEST(!verify_password(hash, hash));
    BOOST_TEST(!verify_password(password + std::string("\0x", 2), hash));
    BOOST_TEST(!verify_password(password, '!' + hash));
  }
}

BOOST_AUTO_TEST_SUITE(password_hashes)

BOOST_AUTO_TEST_CASE(all_htpasswd_hash_formats_are_verified) {
  for (const char* kind : {"-m", "-B", "-2", "-5", "-s", "-d"}) {
    const std::string line = run_process_checked({"htpasswd", "-nb", kind, "ann", kPassword});
    expect_hash_matches(kPassword, std::string(trim(line.substr(4))));
  }
}

BOOST_AUTO_TEST_CASE(third_party_hash_formats_are_verified) {
  for (const char* hash : {
           // PHP's password_hash, and WordPress's wrapper of it.
           "$2y$04$itK6c8kcZfd3xNaOmY8JletioEY1QV6QVqhJVIRkKTX5xRbr5G4oO",
           ("$argon2id$v=19$m=1024,t=1,p=1$QWtBc2JQRm5tNUtUNGdrbQ$"
            "5de+JmfFbR843AgMAlJsm5+toUFOFhOiOppXoTrbKk4"),
           ("$argon2i$v=19$m=1024,t=3,p=2$Q1QxVGZ2cGVuRno5Y3FCZg$"
            "5FRH1Xdo+3Fhk/GlchkUCdzf5SiAXExvidBUB2p0moE"),
           "$wp$2y$04$DIHybZ7FUIyPU7Mvc1gNgO9gZDLqLNuSSs3lhaRQielyW6tCjFU4u",
           // crypt(3)
           "$y$j75$abcdefgh$O1/6nYIqybihR5a7/mAmrxtRJ1XjZDA1zejCIsqVhW0",
           "$7$96..../....abcdefgh$bBjdN/XWkHUpo1U0nrUXOw2Sm0Kidil1JPHgFwV5Dy/",
           "$1$abcdefgh$E2IUOVGWn4QIROUcRm1wO/",
           "$2b$04$abcdefghijklmnopqrstuuqREtd3VJD2QVZbuFskFSLk6eRIrQoOS",
           // Django, nginx, and bare digests.
           "pbkdf2_sha256$1000$seasalt$DrdiWD40lyBuydnjvZiDrdQMx1S1mOA9O0QYex0R6ww=",
           "{SSHA}AweCUPvKUd3h9fGUvOUP8vZ4boyTCQ2X",
           "{PLAIN}correct horse battery",
           "88E4DDD2402D92D50E1879D6ECD9FFD4",
           "98decc62ece399a22ed30d490ef333be7fde7385",
           "9028ea0d15decaa35b2da21c0290af3b1a5ba0a30a591906f89b5074e209ea72",
       }) {
    expect_hash_matches(kPassword, hash);
    // A truncated hash must neither match nor crash, at any length.
    for (std::string_view truncated = hash; !truncated.empty();) {
      truncated.remove_suffix(1);
      BOOST_TEST(!verify_password(kPassword, truncated), truncated);
    }
  }
  expect_hash_matches("test12345", "$P$9IQRaTwmfeRo7ud9Fh4E2PdI0S3r.L0");  // phpass's own example.
}

BOOST_AUTO_TEST_CASE(new_hash_is_salted_argon2id_with_cost_of_dummy_hash) {
  const std::string hash = hash_password(kPassword);
  BOOST_TEST(hash.starts_with("$argon2id$"));
  BOOST_TEST(hash != hash_password(kPassword));
  BOOST_TEST(verify_password(kPassword, hash));
  BOOST_TEST(get_hash_class(hash) == get_hash_class(get_dummy_hash()));
}

BOOST_AUTO_TEST_CASE(stored_plain_text_never_matches_and_is_not_disclosed) {
  for (const char* stored : {"hunter22", "*", "*0", "$ecret$word", "{x}hunter22"}) {
    BOOST_TEST(!verify_password(stored, stored));
    BOOST_TEST(describe_format(stored) == "plain text or an unlabelled hash");
  }
  BOOST_TEST(describe_format("$S$DrdiWD40lyBuydnjvZiDrdQMx1S1mOA9O0QYex0R6ww") ==
             "a hash that starts with $S$");
}

BOOST_AUTO_TEST_CASE(hash_with_excessive_cost_is_rejected) {
  BOOST_TEST(
      get_hash_class("$2y$31$itK6c8kcZfd3xNaOmY8JletioEY1QV6QVqhJVIRkKTX5xRbr5G4oO").empty());
  BOOST_TEST(get_hash_class("$6$rounds=999999999$salt$hash").empty());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
