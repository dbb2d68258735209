#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace sessiongate {

// A CIDR range. IPv4 is stored in IPv4-mapped IPv6 form, so both notations match.
class Network {
 public:
  // "10.0.0.0/8", "2001:db8::/32" or a single address.
  [[nodiscard]] static std::optional<Network> parse(std::string_view text);

  [[nodiscard]] bool contains(const Network& other) const;

 private:
  std::array<std::uint8_t, 16> address_{};
  unsigned prefix_bits_ = 0;
};

}  // namespace sessiongate
