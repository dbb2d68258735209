#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/bytes.h"
#include "lib/encoding/ids.h"

namespace sessiongate {

// One replica of a counter, or of a one-time claim.
struct CounterRecord {
  // The count of one CounterChange::subject other than 0.
  struct Entry {
    std::uint64_t subject = 0;
    WallTime expires_at = {};
    std::uint32_t count = 0;
  };

  // Ends `writers` in the encoding, if there are entries.
  static constexpr Nonce kSeparator{};

  WallTime expires_at = {};
  std::uint32_t count = 0;
  // The latest writers. They distinguish a write that succeeded and was then updated from one that
  // lost its cas race.
  std::vector<Nonce> writers = {};
  std::vector<Entry> entries = {};

  [[nodiscard]] bool was_written_by(const Nonce& writer) const {
    return std::ranges::find(writers, writer) != writers.end();
  }

  [[nodiscard]] std::string encode() const {
    ByteWriter bytes;
    bytes.put(expires_at).put(count);
    for (const Nonce& writer : writers) bytes.put(writer);
    if (!entries.empty()) bytes.put(kSeparator);
    for (const Entry& entry : entries)
      bytes.put(entry.subject).put(entry.expires_at).put(entry.count);
    return bytes.take();
  }

  [[nodiscard]] static std::optional<CounterRecord> decode(std::string_view bytes) {
    ByteReader reader(bytes);
    CounterRecord record{.expires_at = reader.get_time(), .count = reader.get<std::uint32_t>()};
    while (!reader.get_remaining().empty() &&
           !reader.get_remaining().starts_with(as_byte_view(kSeparator))) {
      record.writers.push_back(reader.get<Nonce>());
    }
    if (!reader.get_remaining().empty()) {
      reader.get_raw(sizeof kSeparator);
      if (reader.get_remaining().empty()) return std::nullopt;
    }
    while (!reader.get_remaining().empty()) {
      record.entries.push_back(
          {reader.get<std::uint64_t>(), reader.get_time(), reader.get<std::uint32_t>()});
    }
    if (!reader.is_ok()) return std::nullopt;
    return record;
  }
};

}  // namespace sessiongate
