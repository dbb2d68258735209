#include "module/registry/doctor_proof.h"

#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "module/base/encode_form.h"

namespace sessiongate {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::seconds kChallengeLifetime{60};

}  // namespace

std::string compute_doctor_proof(const Keyring& keys, std::string_view origin,
                                 std::string_view challenge, std::string_view nonce) {
  const std::string message = encode_form({{"origin", std::string(origin)},
                                           {"challenge", std::string(challenge)},
                                           {"nonce", std::string(nonce)}});
  return to_base64(as_byte_view(keys.compute_digest("doctor", message)));
}

std::string DoctorChallenges::get_challenge() {
  const std::scoped_lock lock(mutex_);
  remove_expired();
  const steady_clock::time_point now = steady_clock::now();
  // Reuse bounds the memory that replayed requests for a challenge can take.
  for (const auto& [text, challenge] : challenges_) {
    if (now - challenge.created < kChallengeLifetime / 2) return text;
  }
  return challenges_.emplace(to_base64(generate_random_bytes(16)), Challenge{now, {}}).first->first;
}

bool DoctorChallenges::redeem_challenge(std::string_view challenge, std::string_view nonce) {
  const std::scoped_lock lock(mutex_);
  remove_expired();
  const auto entry = challenges_.find(challenge);
  return entry != challenges_.end() && entry->second.used_nonces.emplace(nonce).second;
}

void DoctorChallenges::remove_expired() {
  std::erase_if(challenges_, [now = steady_clock::now()](const auto& entry) {
    return now - entry.second.created >= kChallengeLifetime;
  });
}

}  // namespace sessiongate
