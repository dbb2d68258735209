#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/bytes.h"
#include "lib/encoding/ids.h"

namespace sessiongate {

// One replica of the invalidation log. Replicas are never compared or merged.
struct InvalidationLog {
  static constexpr std::size_t kRingSize = 256;

  struct Position {
    Nonce incarnation;  // Regenerated whenever a node has lost its replica.
    std::uint64_t sequence;
  };

  Position position;
  std::vector<UserHash> ring = {};  // The latest changes, oldest first.

  static InvalidationLog make_empty() {
    return {.position = {.incarnation = generate_nonce(), .sequence = 0}};
  }

  // Returns std::nullopt if `ring` does not cover all entries after `last_read`.
  [[nodiscard]] std::optional<std::span<const UserHash>> get_entries_since(
      const Position& last_read) const {
    if (last_read.incarnation != position.incarnation || last_read.sequence > position.sequence ||
        position.sequence - last_read.sequence > ring.size()) {
      return std::nullopt;
    }
    return std::span(ring).last(position.sequence - last_read.sequence);
  }

  void append(std::span<const UserHash> user_hashes) {
    position.sequence += user_hashes.size();
    ring.insert(ring.end(), user_hashes.begin(), user_hashes.end());
    if (ring.size() > kRingSize) ring.erase(ring.begin(), ring.end() - kRingSize);
  }

  [[nodiscard]] std::string encode() const {
    ByteWriter writer(sizeof position + (ring.size() * sizeof(UserHash)));
    writer.put(position.incarnation).put(position.sequence);
    for (const UserHash& user_hash : ring) writer.put(user_hash);
    return writer.take();
  }

  [[nodiscard]] static std::optional<InvalidationLog> decode(std::string_view bytes) {
    ByteReader reader(bytes);
    InvalidationLog log{.position = {reader.get<Nonce>(), reader.get<std::uint64_t>()}};
    log.ring.reserve(bytes.size() / sizeof(UserHash));
    while (!reader.get_remaining().empty()) log.ring.push_back(reader.get<UserHash>());
    if (!reader.is_ok()) return std::nullopt;
    return log;
  }
};

}  // namespace sessiongate
