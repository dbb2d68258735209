#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/bytes.h"
#include "lib/encoding/ids.h"

namespace sessiongate {

// One node's list of the sessions of one user.
struct UserIndex {
  struct Entry {
    SessionId id;
    WallTime created;
    WallTime absolute_expiry;
  };
  static constexpr std::size_t kEntrySize = 32;

  std::vector<Entry> entries;

  [[nodiscard]] std::string encode() const {
    ByteWriter writer(entries.size() * kEntrySize);
    for (const Entry& entry : entries)
      writer.put(entry.id).put(entry.created).put(entry.absolute_expiry);
    return writer.take();
  }

  [[nodiscard]] static std::optional<UserIndex> decode(std::string_view bytes) {
    if (bytes.size() % kEntrySize != 0) return std::nullopt;
    UserIndex index;
    index.entries.reserve(bytes.size() / kEntrySize);
    for (ByteReader reader(bytes); !reader.get_remaining().empty();) {
      index.entries.push_back({.id = reader.get<SessionId>(),
                               .created = reader.get_time(),
                               .absolute_expiry = reader.get_time()});
    }
    return index;
  }
};

// An index in the order of its ids, so that looking up each of its sessions is not quadratic.
struct SortedIndex : UserIndex {
  [[nodiscard]] static std::optional<SortedIndex> decode(std::string_view bytes) {
    std::optional<UserIndex> stored = UserIndex::decode(bytes);
    if (!stored) return std::nullopt;
    SortedIndex index{std::move(*stored)};
    index.sort();
    return index;
  }

  // Fast if `entries` is already sorted, apart from appended entries.
  void sort() {
    const auto rest = std::ranges::is_sorted_until(entries, {}, &Entry::id);
    std::ranges::sort(rest, entries.end(), {}, &Entry::id);
    std::ranges::inplace_merge(entries, rest, {}, &Entry::id);
  }

  [[nodiscard]] const Entry* find(const SessionId& id) const {
    const auto found = std::ranges::lower_bound(entries, id, {}, &Entry::id);
    return found != entries.end() && found->id == id ? &*found : nullptr;
  }
};

}  // namespace sessiongate
