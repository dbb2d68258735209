#include "lib/http/network.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <string>

#include "lib/base/text.h"

namespace sessiongate {

std::optional<Network> Network::parse(std::string_view text) {
  const bool has_prefix = text.find('/') != std::string_view::npos;
  const std::string address(take_until(text, '/'));
  const bool ipv4 = address.find(':') == std::string::npos;
  Network network;
  if (inet_pton(AF_INET6, (ipv4 ? "::ffff:" + address : address).c_str(),
                network.address_.data()) != 1) {
    return std::nullopt;
  }
  const unsigned width = ipv4 ? 32 : 128;
  unsigned bits = width;
  if (has_prefix) {
    const auto [parse_end, error] = std::from_chars(text.begin(), text.end(), bits);
    if (error != std::errc() || parse_end != text.end() || bits > width) return std::nullopt;
  }
  network.prefix_bits_ = bits + 128 - width;
  return network;
}

bool Network::contains(const Network& other) const {
  const unsigned full_byte_count = prefix_bits_ / 8;
  const unsigned remaining_bits = prefix_bits_ % 8;
  return other.prefix_bits_ >= prefix_bits_ &&
         std::equal(address_.begin(), address_.begin() + full_byte_count, other.address_.begin()) &&
         (remaining_bits == 0 ||
          (address_.at(full_byte_count) ^ other.address_.at(full_byte_count)) >>
                  (8 - remaining_bits) ==
              0);
}

}  // namespace sessiongate
