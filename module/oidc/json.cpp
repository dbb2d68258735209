#include "module/oidc/json.h"

#include "lib/base/text.h"

namespace sessiongate::oidc {

Json parse_object(std::string_view text) {
  // Copying a value is recursive, so values nested deeper than this are dropped to bound stack use.
  constexpr int kMaxDepth = 16;
  Json parsed = Json::parse(
      text, [](int depth, Json::parse_event_t, const Json&) { return depth <= kMaxDepth; }, false);
  return parsed.is_object() ? std::move(parsed) : Json::object();
}

const Json& get_member(const Json& object, std::string_view name) {
  static const Json kNull;
  if (const auto exact_match = object.find(name); exact_match != object.end()) return *exact_match;
  const auto first = object.find(take_until(name, '.'));
  return first == object.end() ? kNull : get_member(*first, name);
}

std::string get_string(const Json& object, std::string_view name) {
  const Json& value = get_member(object, name);
  if (value.is_number_integer()) return value.dump();
  return value.is_string() ? value.get<std::string>() : "";
}

std::vector<std::string> get_strings(const Json& object, std::string_view name) {
  std::vector<std::string> texts;
  // A string iterates as itself.
  for (const Json& value : get_member(object, name)) {
    if (value.is_string()) texts.push_back(value.get<std::string>());
  }
  return texts;
}

}  // namespace sessiongate::oidc
