#pragma once

#include <boost/endian/conversion.hpp>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "lib/base/clock.h"

namespace sessiongate {

// A trivially copyable class without padding, such as an id or a hash.
template <typename T>
concept PlainBytes = std::is_trivially_copyable_v<T> && std::is_class_v<T> && alignof(T) == 1;

template <PlainBytes T>
[[nodiscard]] std::string_view as_byte_view(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// For libsodium, which takes unsigned char pointers.
[[nodiscard]] inline const unsigned char* as_unsigned_bytes(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

// Serializes a stored format. Integers are little-endian; times are microseconds since 1970.
class ByteWriter {
 public:
  explicit ByteWriter(std::size_t expected_size = 0) { bytes_.reserve(expected_size); }

  ByteWriter& put_raw(std::string_view bytes) {
    bytes_.append(bytes);
    return *this;
  }
  template <PlainBytes T>
  ByteWriter& put(const T& value) {
    return put_raw(as_byte_view(value));
  }
  template <std::unsigned_integral T>
  ByteWriter& put(T number) {
    boost::endian::native_to_little_inplace(number);
    return put_raw({reinterpret_cast<const char*>(&number), sizeof number});
  }
  ByteWriter& put(WallTime time) {
    return put(static_cast<std::uint64_t>(time.time_since_epoch().count()));
  }
  // Writes the length, which must fit in `Size`, and then `bytes`.
  template <std::unsigned_integral Size>
  ByteWriter& put_sized(std::string_view bytes) {
    return put(static_cast<Size>(bytes.size())).put_raw(bytes);
  }

  [[nodiscard]] std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

// Deserializes ByteWriter's output. A read past the end returns zeros or an empty string, and makes
// is_ok() false.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : remaining_(bytes) {}

  std::string_view get_raw(std::size_t size) {
    if (size > remaining_.size()) {
      ok_ = false;
      remaining_ = {};
      return {};
    }
    const std::string_view taken = remaining_.substr(0, size);
    remaining_.remove_prefix(size);
    return taken;
  }
  template <typename T>
    requires PlainBytes<T> || std::unsigned_integral<T>
  T get() {
    T value{};
    const std::string_view bytes = get_raw(sizeof value);
    if (bytes.size() == sizeof value) std::memcpy(&value, bytes.data(), bytes.size());
    if constexpr (std::unsigned_integral<T>) boost::endian::little_to_native_inplace(value);
    return value;
  }
  WallTime get_time() {
    return WallTime(Duration(static_cast<std::int64_t>(get<std::uint64_t>())));
  }
  template <std::unsigned_integral Size>
  std::string_view get_sized() {
    return get_raw(get<Size>());
  }

  [[nodiscard]] std::string_view get_remaining() const { return remaining_; }
  [[nodiscard]] bool is_ok() const { return ok_; }

 private:
  std::string_view remaining_;
  bool ok_ = true;
};

}  // namespace sessiongate
