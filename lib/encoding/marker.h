#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/base/bytes.h"
#include "lib/encoding/ids.h"

namespace sessiongate {

// The repair state stored on each node. A restart or a flush loses it, a new list of nodes changes
// its key, and a process that finds the node responsive again deletes it. So every event that
// requires a repair leaves a marker missing.
struct RepairMarker {
  Nonce owner = {};           // The last or current repair.
  WallTime due_at = {};       // When any process may start the next repair.
  WallTime repaired_at = {};  // End of the last complete repair; zero if none.
  bool running = false;
  bool fully_replicated = false;

  [[nodiscard]] std::string encode() const {
    ByteWriter writer;
    writer.put(owner).put(due_at).put(repaired_at);
    return writer.put(static_cast<std::uint8_t>(running))
        .put(static_cast<std::uint8_t>(fully_replicated))
        .take();
  }

  [[nodiscard]] static std::optional<RepairMarker> decode(std::string_view bytes) {
    ByteReader reader(bytes);
    const RepairMarker marker{.owner = reader.get<Nonce>(),
                              .due_at = reader.get_time(),
                              .repaired_at = reader.get_time(),
                              .running = reader.get<std::uint8_t>() != 0,
                              .fully_replicated = reader.get<std::uint8_t>() != 0};
    if (!reader.is_ok()) return std::nullopt;
    return marker;
  }
};

}  // namespace sessiongate
