#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

#include "module/accounts/user_directory.h"

namespace sessiongate {

// Decides whether another spelling of a session's user name resolves to the same user, as it would
// on the login page. Only the source can tell: it may have both "ann" and "Ann". Thread-safe.
class SpellingCache {
 public:
  explicit SpellingCache(UserDirectory& directory) : directory_(directory) {}

  // Returns std::nullopt if query_source() must be called. Never blocks.
  [[nodiscard]] std::optional<bool> find_cached(std::string_view spelling, const Session& session);

  // Caches the result for 30 seconds. May wait for the accounts database and the source.
  [[nodiscard]] std::variant<bool, Unavailable> query_source(std::string_view spelling,
                                                             const Session& session);

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    bool is_same_user;
    Clock::time_point expires;
  };

  UserDirectory& directory_;
  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace sessiongate
