#include "lib/encoding/session_data.h"

#include <algorithm>
#include <vector>

#include "lib/base/bytes.h"

namespace sessiongate {
namespace {

// Keeps the record within memcached's item size when a session keeps writing and erasing new names.
constexpr std::size_t kMaxErasures = 1000;

}  // namespace

void SessionData::merge(const SessionData& other) {
  for (const auto& [name, entry] : other.entries) {
    Entry& existing = entries.try_emplace(name, entry).first->second;
    if (existing < entry) existing = entry;
  }
  std::vector<std::pair<WallTime, std::string_view>> erasures;
  for (const auto& [name, entry] : entries) {
    if (!entry.value) erasures.emplace_back(entry.written_at, name);
  }
  if (erasures.size() <= kMaxErasures) return;
  std::ranges::sort(erasures);
  erasures.resize(erasures.size() - kMaxErasures);
  for (const auto& [written_at, name] : erasures) entries.erase(entries.find(name));
}

std::size_t SessionData::count_bytes() const {
  std::size_t total = 0;
  for (const auto& [name, entry] : entries) {
    if (entry.value) total += name.size() + entry.value->size();
  }
  return total;
}

std::string SessionData::encode() const {
  ByteWriter writer;
  for (const auto& [name, entry] : entries) {
    writer.put_sized<std::uint8_t>(name).put(entry.written_at);
    writer.put(static_cast<std::uint8_t>(entry.value.has_value()));
    if (entry.value) writer.put_sized<std::uint32_t>(*entry.value);
  }
  return writer.take();
}

std::optional<SessionData> SessionData::decode(std::string_view bytes) {
  SessionData data;
  ByteReader reader(bytes);
  while (!reader.get_remaining().empty()) {
    Entry& entry = data.entries[std::string(reader.get_sized<std::uint8_t>())];
    entry.written_at = reader.get_time();
    if (reader.get<std::uint8_t>() != 0) entry.value = reader.get_sized<std::uint32_t>();
  }
  if (!reader.is_ok()) return std::nullopt;
  return data;
}

}  // namespace sessiongate
