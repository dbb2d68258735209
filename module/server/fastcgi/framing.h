#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace sessiongate {

inline constexpr std::size_t kMaxParamBytes = std::size_t{64} * 1024;
inline constexpr std::size_t kMaxRequestBodyBytes = std::size_t{32} * 1024;
inline constexpr std::size_t kMaxRequestBytes = std::size_t{112} * 1024;  // With record headers.

struct Framing {
  enum State : std::uint8_t { kIncomplete, kComplete, kBodyTooLarge, kMalformed };

  State state = kIncomplete;
  std::size_t size = 0;  // Of the complete request, in bytes.
  std::size_t body_size = 0;
};

// Determines whether `bytes` starts with one complete FastCGI request within the size limits.
// libfcgi must receive nothing else: it blocks on slow clients, allocates whatever a length field
// specifies, and accepts truncated parameters as complete.
[[nodiscard]] Framing measure_request(std::string_view bytes);

}  // namespace sessiongate
