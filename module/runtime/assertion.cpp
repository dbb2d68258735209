#include "module/runtime/assertion.h"

#include <cjose/cjose.h>
#include <fmt/core.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "lib/base/text.h"

namespace sessiongate {
namespace {

constexpr std::chrono::seconds kLifetime{60};
constexpr std::chrono::seconds kCacheTtl{20};
constexpr std::size_t kMaxCacheEntries = 10'000;

template <typename T, typename Release>
std::unique_ptr<T, Release> take_ownership(T* object, Release release) {
  if (object == nullptr) throw std::runtime_error("cannot sign an assertion");
  return {object, release};
}

}  // namespace

struct AssertionSigner::Key {
  std::unique_ptr<cjose_jwk_t, bool (*)(cjose_jwk_t*)> jwk;
  std::string id;

  [[nodiscard]] std::string sign(const std::string& claims) const {
    const auto header = take_ownership(cjose_header_new(nullptr), cjose_header_release);
    cjose_header_set(header.get(), CJOSE_HDR_ALG, CJOSE_HDR_ALG_ES256, nullptr);
    cjose_header_set(header.get(), CJOSE_HDR_KID, id.c_str(), nullptr);
    cjose_header_set(header.get(), "typ", "JWT", nullptr);
    const auto signature =
        take_ownership(cjose_jws_sign(jwk.get(), header.get(),
                                      reinterpret_cast<const std::uint8_t*>(claims.data()),
                                      claims.size(), nullptr),
                       cjose_jws_release);
    const char* text = nullptr;
    if (!cjose_jws_export(signature.get(), &text, nullptr)) throw std::bad_alloc();
    return text;
  }
};

AssertionSigner::AssertionSigner(const Keyring& keys) {
  for (const Keyring::Entry& entry : keys.list_entries()) {
    auto secret = keys.derive_secret(entry.number, "assertion key");
    secret[0] &= 0x7fU;  // Keeps it below the order of the curve.
    const cjose_jwk_ec_keyspec spec{.crv = CJOSE_JWK_EC_P_256,
                                    .d = secret.data(),
                                    .dlen = secret.size(),
                                    .x = nullptr,
                                    .xlen = 0,
                                    .y = nullptr,
                                    .ylen = 0};
    keys_.insert(entry.is_sealing_key ? keys_.begin() : keys_.end(),
                 Key{take_ownership(cjose_jwk_create_EC_spec(&spec, nullptr), cjose_jwk_release),
                     entry.fingerprint});
  }
}

AssertionSigner::~AssertionSigner() = default;

std::string AssertionSigner::sign(std::string_view app, const Session& session,
                                  std::string_view groups, bool groups_incomplete) {
  const std::string subject = fmt::format("{}\n{}\n{}\n{}\n{}\n{}", app, session.user(), groups,
                                          session.name(), session.email(), groups_incomplete);
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::system_clock::now();
  if (now < issued_at_ || now > issued_at_ + kCacheTtl || cache_.size() >= kMaxCacheEntries) {
    cache_.clear();
    issued_at_ = now;
  }
  std::string& jwt = cache_[subject];
  if (!jwt.empty()) return jwt;

  const std::time_t issued = std::chrono::system_clock::to_time_t(issued_at_);
  nlohmann::json claims = {{"iss", "sessiongate"},
                           {"aud", app},
                           {"sub", session.user()},
                           {"name", session.name()},
                           {"email", session.email()},
                           {"groups", nlohmann::json::array()},
                           {"iat", issued},
                           {"exp", issued + kLifetime.count()}};
  while (!groups.empty()) claims["groups"].push_back(take_until(groups, ','));
  if (groups_incomplete) claims["groups_incomplete"] = true;
  jwt = keys_.front().sign(claims.dump());
  return jwt;
}

std::string AssertionSigner::get_public_keys() const {
  nlohmann::json jwks;
  for (const Key& key : keys_) {
    const auto text =
        take_ownership(cjose_jwk_to_json(key.jwk.get(), false, nullptr), cjose_get_dealloc());
    jwks.push_back(nlohmann::json::parse(text.get()));
    jwks.back().update({{"kid", key.id}, {"alg", "ES256"}, {"use", "sig"}});
  }
  return nlohmann::json{{"keys", jwks}}.dump();
}

}  // namespace sessiongate
