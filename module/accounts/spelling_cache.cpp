#include "module/accounts/spelling_cache.h"

#include <fmt/format.h>

#include "lib/base/user_name.h"
#include "module/accounts/source_names.h"

namespace sessiongate {
namespace {

constexpr std::chrono::seconds kEntryLifetime{30};
constexpr std::size_t kMaxEntries = 4096;

std::string make_key(std::string_view spelling, const Session& session) {
  return fmt::format("{}\n{}\n{}", session.source(), session.user(), spelling);
}

// An app, a provider or a native handler cannot be queried for its user names.
bool has_queryable_source(const Session& session) {
  const std::string_view source = session.source();
  return !source.empty() && !source.starts_with(kAppSourcePrefix) &&
         !source.starts_with(kProviderSourcePrefix);
}

}  // namespace

std::optional<bool> SpellingCache::find_cached(std::string_view spelling, const Session& session) {
  if (!has_queryable_source(session) ||
      make_username_key(spelling) != make_username_key(session.user()))
    return false;
  const std::string key = make_key(spelling, session);
  const std::scoped_lock lock(mutex_);
  const auto entry = entries_.find(key);
  if (entry == entries_.end() || entry->second.expires <= Clock::now()) return std::nullopt;
  return entry->second.is_same_user;
}

std::variant<bool, Unavailable> SpellingCache::query_source(std::string_view spelling,
                                                            const Session& session) {
  const UserLookup lookup = directory_.find_user(spelling);
  if (const auto* outage = std::get_if<Unavailable>(&lookup)) return *outage;
  const auto* identity = std::get_if<Identity>(&lookup);
  const bool is_same_user = identity != nullptr && identity->user == session.user() &&
                            identity->source == session.source();
  const std::scoped_lock lock(mutex_);
  if (entries_.size() >= kMaxEntries) entries_.clear();
  entries_[make_key(spelling, session)] = {is_same_user, Clock::now() + kEntryLifetime};
  return is_same_user;
}

}  // namespace sessiongate
