#include "module/runtime/assertion.h"

#include <cjose/cjose.h>

#include <boost/test/unit_test.hpp>
#include <nlohmann/json.hpp>

#include "lib/session/identity.h"

namespace sessiongate::test {
namespace {

// Whether the public key set of `published` verifies an assertion that was signed with `signing`.
bool verify_assertion(const Keyring& published, const Keyring& signing) {
  const std::string jwt =
      AssertionSigner(signing).sign("wiki", make_detached_session({"ann"}, {}), "");
  cjose_jws_t* jws = cjose_jws_import(jwt.data(), jwt.size(), nullptr);
  const std::string id = cjose_header_get(cjose_jws_get_protected(jws), CJOSE_HDR_KID, nullptr);
  const auto key_set = nlohmann::json::parse(AssertionSigner(published).get_public_keys());
  bool verified = false;
  for (const nlohmann::json& key : key_set.at("keys")) {
    const std::string text = key.dump();
    cjose_jwk_t* jwk = cjose_jwk_import(text.data(), text.size(), nullptr);
    if (cjose_jws_verify(jws, jwk, nullptr)) {
      verified = true;
      BOOST_TEST(key.at("kid") == id);
    }
    cjose_jwk_release(jwk);
  }
  cjose_jws_release(jws);
  return verified;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(assertions)

BOOST_AUTO_TEST_CASE(rotation_replaces_signing_key_without_verification_failures) {
  std::vector<Keyring> steps{Keyring::parse(Keyring::generate_file(), "keys")};
  steps.push_back(steps.back().add_key());
  steps.push_back(steps.back().activate_newest_key());
  steps.push_back(steps.back().remove_old_keys());
  for (std::size_t step = 1; step < steps.size(); ++step) {
    BOOST_TEST((verify_assertion(steps[step - 1], steps[step]) &&
                verify_assertion(steps[step], steps[step - 1])));
  }
  BOOST_TEST(!verify_assertion(steps.back(), steps.front()));
  // Repeating the rotation from the old key file does not produce the new signing key.
  BOOST_TEST(!verify_assertion(steps.back(), steps.front().add_key().activate_newest_key()));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
