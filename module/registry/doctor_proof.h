#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "lib/crypto/keyring.h"

// The challenge-response authentication of `doctor` at /_gate/doctor. It uses neither the store nor
// the wall clock, because `doctor` must diagnose faults in both.
namespace sessiongate {

// The MAC that proves possession of the key file to the gate at `origin`. `challenge` is that
// gate's, or is empty in a request for one. `nonce` is random.
[[nodiscard]] std::string compute_doctor_proof(const Keyring& keys, std::string_view origin,
                                               std::string_view challenge, std::string_view nonce);

// The challenges of one gate process. Each is valid for 30 to 60 seconds. Thread-safe.
class DoctorChallenges {
 public:
  [[nodiscard]] std::string get_challenge();

  // Returns true if `challenge` is valid and was not yet redeemed with `nonce`. Stores `nonce`
  // until the challenge expires, so the caller must verify the proof first.
  [[nodiscard]] bool redeem_challenge(std::string_view challenge, std::string_view nonce);

 private:
  struct Challenge {
    std::chrono::steady_clock::time_point created;
    std::set<std::string> used_nonces;
  };

  void remove_expired();

  std::mutex mutex_;
  std::map<std::string, Challenge, std::less<>> challenges_;
};

}  // namespace sessiongate
