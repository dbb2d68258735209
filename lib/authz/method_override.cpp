#include "lib/authz/method_override.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "lib/base/text.h"
#include "lib/http/url.h"

namespace sessiongate {
namespace {

// PHP ends a name at a NUL, reads "name[]" as an array, and replaces a dot with an underscore.
bool is_override_field(std::string_view name) {
  name = take_until(name, '\0');
  const std::string base_name = to_lower_case(trim(take_until(name, '[')));
  return base_name == "_method" || base_name == ".method";
}

}  // namespace

std::set<std::string> list_method_overrides(std::string_view target,
                                            const OverrideHeaders& headers) {
  std::set<std::string> methods;
  // Web servers join repeated headers with commas.
  const auto add_methods = [&](std::string_view list) {
    while (!list.empty()) {
      const std::string method(trim(take_until(list, ',')));
      if (!method.empty()) methods.insert(boost::to_upper_copy(method, std::locale::classic()));
    }
  };
  std::ranges::for_each(headers, add_methods);
  take_until(target, '?');
  while (!target.empty()) {
    // Some frameworks also end a field at a semicolon.
    const std::string_view field = target.substr(0, target.find_first_of("&;#"));
    target.remove_prefix(std::min(field.size() + 1, target.size()));
    for (const Form form(field); const auto& [name, value] : form.get_fields()) {
      if (is_override_field(name)) add_methods(value);
    }
  }
  return methods;
}

}  // namespace sessiongate
