#include "module/authn/api_token/token_authenticator.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "lib/session/identity.h"
#include "module/accounts/storage/user_table.h"
#include "module/authn/api_token/token_repository.h"

namespace sessiongate {
namespace {

using Clock = std::chrono::system_clock;

// Bounds staleness after a change that publishes no invalidation: an edited file, or a revocation
// that did not reach memcached.
constexpr std::chrono::seconds kMaxCacheTtl{30};
// An external source cannot be queried for whether a user still exists, so tokens require a login
// within this period.
constexpr std::chrono::days kExternalLoginTtl{30};
constexpr std::size_t kShardCount = 16;
constexpr std::size_t kEntriesPerShard = 4096;

struct CacheEntry {
  std::optional<Session> session;  // Empty if the token grants no access.
  std::string app;
  std::optional<CacheVersion> cache_version;  // Empty if the token is permanently deleted.
  Clock::time_point created_at;
  Clock::time_point expires_at;
};

SessionLookupResult make_result(const CacheEntry& entry, std::string_view app,
                                std::chrono::milliseconds ttl) {
  if (!entry.session || entry.app != app) return {NoSession{}};
  return {*entry.session, ttl};
}

struct Shard {
  std::mutex mutex;
  std::map<std::string, CacheEntry> entries;  // By hash_token().
};

}  // namespace

struct TokenAuthenticator::Impl {
  Shard& get_shard(const std::string& hash) {
    return shards.at(static_cast<unsigned char>(hash.front()) % kShardCount);
  }

  // Returns std::nullopt if `entry` has expired.
  std::optional<std::chrono::milliseconds> get_remaining_ttl(const CacheEntry& entry) const {
    const Clock::time_point now = Clock::now();
    auto remaining = std::chrono::floor<std::chrono::milliseconds>(entry.expires_at - now);
    if (entry.cache_version)
      remaining = std::min(remaining, sessions.get_cache_ttl(*entry.cache_version));
    if (now < entry.created_at || remaining.count() <= 0) return std::nullopt;
    return remaining;
  }

  std::optional<Session> make_session(const TokenRecord& token) const {
    const std::optional<UserRecord> owner = find_record(directory.get_database(), token.user);
    if (!owner || owner->identity.source != token.source ||
        (owner->is_external && get_current_stored_time() - owner->last_login > kExternalLoginTtl)) {
      return std::nullopt;
    }
    const UserLookup lookup = directory.get_last_known_identity(*owner);
    const auto* identity = std::get_if<Identity>(&lookup);
    if (identity == nullptr || validate_identity(*identity)) return std::nullopt;
    return make_detached_session(*identity, {.second_factor = token.second_factor});
  }

  CacheEntry load_entry(std::string_view text) {
    const Clock::time_point now = Clock::now();
    CacheEntry entry{{}, {}, {}, now, now + kMaxCacheTtl};
    // The first read only identifies the user whose cache version to take. The authoritative read
    // follows the version.
    std::optional<TokenRecord> token = tokens.find_by_token(text);
    if (!token) return entry;
    entry.cache_version = sessions.get_cache_version(token->user);
    token = tokens.find_by_token(text);
    if (!token || (token->expires && *token->expires <= now)) return entry;
    if (token->expires)
      entry.expires_at = std::min<Clock::time_point>(entry.expires_at, *token->expires);
    entry.app = token->app;
    entry.session = make_session(*token);
    return entry;
  }

  UserDirectory& directory;
  SessionStore& sessions;
  const Keyring& keys;
  TokenRepository tokens;
  std::array<Shard, kShardCount> shards = {};
};

TokenAuthenticator::TokenAuthenticator(UserDirectory& directory, SessionStore& sessions,
                                       const Keyring& keys)
    : impl_(new Impl{directory, sessions, keys, TokenRepository(directory.get_database(), keys)}) {}

TokenAuthenticator::~TokenAuthenticator() = default;

std::optional<SessionLookupResult> TokenAuthenticator::authenticate_from_cache(
    std::string_view token, std::string_view app) {
  const std::string hash = hash_token(token);
  Shard& shard = impl_->get_shard(hash);
  std::unique_lock lock(shard.mutex);
  if (const auto cached = shard.entries.find(hash); cached != shard.entries.end()) {
    const auto ttl = impl_->get_remaining_ttl(cached->second);
    return ttl ? std::optional(make_result(cached->second, app, *ttl)) : std::nullopt;
  }
  lock.unlock();
  if (is_authentic_token(impl_->keys, token)) return std::nullopt;
  return SessionLookupResult{NoSession{}};
}

SessionLookupResult TokenAuthenticator::authenticate(std::string_view token, std::string_view app) {
  if (std::optional<SessionLookupResult> local_result = authenticate_from_cache(token, app))
    return *local_result;
  try {
    const CacheEntry entry = impl_->load_entry(token);
    const std::string hash = hash_token(token);
    Shard& shard = impl_->get_shard(hash);
    const std::scoped_lock lock(shard.mutex);
    const auto added = shard.entries.insert_or_assign(hash, entry).first;
    if (shard.entries.size() > kEntriesPerShard) {
      // The keys are hashes, so evicting the next entry is equivalent to random eviction.
      shard.entries.erase(std::next(added) == shard.entries.end() ? shard.entries.begin()
                                                                  : std::next(added));
    }
    return make_result(entry, app,
                       impl_->get_remaining_ttl(entry).value_or(std::chrono::milliseconds(0)));
  } catch (const SourceDown& outage) {
    return {Unavailable{outage.what()}};
  }
}

}  // namespace sessiongate
