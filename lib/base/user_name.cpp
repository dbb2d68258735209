#include "lib/base/user_name.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>

#include "lib/base/text.h"

namespace sessiongate {
namespace {

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

char fold_ascii(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

std::optional<std::string> map_unicode(std::string_view text, int options) {
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                   static_cast<utf8proc_ssize_t>(text.size()), &bytes,
                   // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): they are flags.
                   static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(bytes, &std::free);
  if (size < 0) return std::nullopt;
  return std::string(bytes, bytes + size);
}

}  // namespace

std::string normalize_nfc(std::string_view text) {
  if (is_ascii(text)) return std::string(text);
  return map_unicode(text, 0).value_or(std::string(text));
}

std::string fold_name(std::string_view name) {
  if (!is_ascii(name)) {
    const auto folded = map_unicode(name, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
    return std::string(trim(folded.value_or("")));
  }
  std::string folded(trim(name));
  std::ranges::transform(folded, folded.begin(), fold_ascii);
  return folded;
}

bool has_folded_name(std::string_view name, std::string_view folded_name) {
  if (!is_ascii(name)) return fold_name(name) == folded_name;
  return std::ranges::equal(trim(name), folded_name, {}, fold_ascii);
}

std::string make_username_key(std::string_view name) {
  name = trim(name);
  if (name.size() > kMaxNameBytes || !is_printable_utf8(name)) return {};
  std::string folded = fold_name(name);
  return folded.size() > kMaxNameBytes ? "" : folded;
}

}  // namespace sessiongate
