#pragma once

#include <string_view>

#include "lib/crypto/keyring.h"

// A sample keyring, and every value issued with it. These are fixed, so that a failing input is
// reproducible.
namespace sessiongate::fuzz {

inline const Keyring& get_sample_keyring() {
  static const Keyring kKeyring = Keyring::parse(
      "sessiongate-keys 1\n"
      "lasting AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\n"
      "key 1 __________________________________________8\n"
      "seal-with 1\n",
      "sample.key");
  return kKeyring;
}

inline constexpr std::string_view kIssuedCookie =
    "AQABAgMEBQYHCAkKCwwNDg_________________7-_v7-_v7-_v7-_v7-_v70dwNuZ6PsvNO";
inline constexpr std::string_view kIssuedToken =
    "sgt_Aenq6-zt7u_w8fLz9PX29_j5-vv8_f7_NRIJ-XBdBiqsD5Un";

// A sealed form that expires in thousands of years.
inline constexpr std::string_view kPurpose = "sample";
inline constexpr std::string_view kIssuedForm =
    "AQEA________________________________"
    "hdrSHC5HbxniJAjsTCFrvw3b2VBxohv2SRI9SjxkZgEOnrmZVmL7nhnBxKk";

}  // namespace sessiongate::fuzz
