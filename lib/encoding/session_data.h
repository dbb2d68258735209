#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "lib/base/clock.h"

namespace sessiongate {

// The named values of one session. Divergent replicas merge to the same result in any order.
struct SessionData {
  static constexpr std::size_t kMaxEntryNameBytes = 250;
  static constexpr std::size_t kMaxBytes = std::size_t{64} * 1024;

  // When two entries have the same name, merge() keeps the greater.
  struct Entry {
    WallTime written_at;
    // std::nullopt marks an erasure, so that it overrides a stale replica.
    std::optional<std::string> value;

    auto operator<=>(const Entry&) const = default;
  };

  std::map<std::string, Entry, std::less<>> entries;

  bool operator==(const SessionData&) const = default;

  void merge(const SessionData& other);

  // The total size of the names and values, excluding erased entries.
  [[nodiscard]] std::size_t count_bytes() const;

  [[nodiscard]] std::string encode() const;
  [[nodiscard]] static std::optional<SessionData> decode(std::string_view bytes);
};

}  // namespace sessiongate
