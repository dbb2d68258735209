#include "lib/encoding/session_record.h"

#include <algorithm>
#include <limits>

#include "lib/base/bytes.h"
#include "lib/base/text.h"

namespace sessiongate {
namespace {

constexpr std::uint8_t kLive = 1;
constexpr std::uint8_t kTombstone = 2;
// A kind of its own, so that a reader without wide profiles rejects it instead of misreading
// groups.
constexpr std::uint8_t kLiveWide = 3;

constexpr std::size_t kAttributesField = 7;
constexpr std::size_t kMaxAddressBytes = 64;
constexpr std::size_t kMaxBrowserBytes = 160;

// `text` comes from the client, so it is truncated and sanitized instead of rejected.
std::string sanitize_client_text(std::string_view text, std::size_t max_bytes) {
  text = trim(text);
  std::size_t size = std::min(text.size(), max_bytes);
  const auto is_continuation_byte = [](char c) { return (c & 0xc0) == 0x80; };
  while (size > 0 && size < text.size() && is_continuation_byte(text[size])) --size;
  std::string sanitized(text.substr(0, size));
  if (!is_printable_utf8(sanitized)) {
    std::ranges::replace_if(sanitized, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  }
  return sanitized;
}

void write_field(ByteWriter& writer, std::string_view text, bool wide) {
  wide ? writer.put_sized<std::uint32_t>(text) : writer.put_sized<std::uint16_t>(text);
}

std::string_view read_field(ByteReader& reader, bool wide) {
  return wide ? reader.get_sized<std::uint32_t>() : reader.get_sized<std::uint16_t>();
}

std::string encode_attributes(const Identity& identity, bool wide) {
  ByteWriter writer;
  for (const auto& [name, value] : identity.attributes) {
    write_field(writer, name, wide);
    write_field(writer, value, wide);
  }
  return writer.take();
}

std::uint8_t get_live_kind(const Profile& profile) { return profile.is_wide() ? kLiveWide : kLive; }

}  // namespace

Profile::Profile(const Identity& identity, const LoginDetails& details) {
  const std::string groups = join(identity.groups, ",");
  const bool wide = std::max(groups.size(), encode_attributes(identity, false).size()) >
                    std::numeric_limits<std::uint16_t>::max();
  ByteWriter writer(256);
  writer.put(static_cast<std::uint8_t>((details.second_factor ? kSecondFactor : 0) |
                                       (details.remembered ? kRemembered : 0) |
                                       (wide ? kWide : 0)));
  for (const std::string& text :
       {identity.user, groups, identity.name, identity.email, identity.source,
        sanitize_client_text(details.address, kMaxAddressBytes),
        sanitize_client_text(details.browser, kMaxBrowserBytes),
        encode_attributes(identity, wide)}) {
    write_field(writer, text, wide);
  }
  bytes_ = writer.take();
}

std::optional<Profile> Profile::decode(std::string_view bytes) {
  ByteReader reader(bytes);
  const bool wide = (reader.get<std::uint8_t>() & kWide) != 0;
  for (std::size_t field = 0; field <= kAttributesField; ++field) read_field(reader, wide);
  if (!reader.is_ok()) return std::nullopt;
  Profile profile;
  profile.bytes_ = std::string(bytes);  // With whatever fields a later release has added.
  return profile;
}

std::string_view Profile::get_field(Field field) const {
  return get_field_at(static_cast<std::size_t>(field));
}

std::string_view Profile::get_field_at(std::size_t position) const {
  ByteReader reader(bytes_);
  const bool wide = (reader.get<std::uint8_t>() & kWide) != 0;
  for (; position > 0; --position) read_field(reader, wide);
  return read_field(reader, wide);
}

std::string_view Profile::get_attribute(std::string_view name) const {
  for (ByteReader reader(get_field_at(kAttributesField)); !reader.get_remaining().empty();) {
    const bool is_match = read_field(reader, is_wide()) == name;
    const std::string_view value = read_field(reader, is_wide());
    if (is_match) return value;
  }
  return {};
}

std::map<std::string, std::string> Profile::get_attributes() const {
  std::map<std::string, std::string> all;
  for (ByteReader reader(get_field_at(kAttributesField)); !reader.get_remaining().empty();) {
    const std::string_view name = read_field(reader, is_wide());
    all.emplace(name, read_field(reader, is_wide()));
  }
  return all;
}

std::string SessionRecord::encode() const {
  ByteWriter writer(64 + profile.get_bytes().size());
  writer.put(get_live_kind(profile));
  writer.put(times.idle_expiry).put(times.created).put(times.last_seen).put(times.absolute_expiry);
  return writer.put(user_hash).put(verifier).put_raw(profile.get_bytes()).take();
}

std::string SessionRecord::encode_tombstone(WallTime keep_until, std::size_t size) {
  std::string bytes = ByteWriter(size).put(kTombstone).put(keep_until).take();
  bytes.resize(std::max(size, bytes.size()));
  return bytes;
}

std::optional<SessionRecord> SessionRecord::decode(std::string_view bytes) {
  ByteReader reader(bytes);
  SessionRecord record;
  const auto kind = reader.get<std::uint8_t>();
  record.tombstone = kind == kTombstone;
  record.times.idle_expiry = reader.get_time();
  if (record.tombstone && reader.is_ok()) return record;

  record.times.created = reader.get_time();
  record.times.last_seen = reader.get_time();
  record.times.absolute_expiry = reader.get_time();
  record.user_hash = reader.get<UserHash>();
  record.verifier = reader.get<Verifier>();
  std::optional<Profile> profile = Profile::decode(reader.get_remaining());
  if (!profile || kind != get_live_kind(*profile)) return std::nullopt;
  record.profile = std::move(*profile);
  return record;
}

}  // namespace sessiongate
