#include <algorithm>

#include "lib/base/text.h"
#include "module/cli/doctor/diagnostic_context.h"

namespace sessiongate {

void check_cache_headers(DiagnosticContext& context, const ProbeResponse& response) {
  const auto has_directive = [&](std::string_view directive) {
    return std::ranges::any_of(
        response.get_header_values("cache-control"),
        [&](std::string_view value) { return to_lower_case(value).contains(directive); });
  };
  // An app's own no-store does not show that its files and other pages are covered.
  if (has_directive("no-store") && has_directive("private")) {
    context.findings.add_ok("cache_control", "Neither a browser nor a CDN may store the page.");
    return;
  }
  context.findings.add_problem(
      "page_cacheable",
      "The response lacks `Cache-Control: private, no-store`, so a browser may show protected "
      "pages after the session has ended, and a CDN may serve them without a check.",
      "nginx: beside the `add_header` lines that apply to this location, in the same server or "
      "location block, add `include sessiongate/cache-control.conf;`. If there are none, or if "
      "nginx then reports an unknown variable, add `include sessiongate/http/*.conf;` to the http "
      "block. Otherwise a proxy in front, or an Apache `Header` line inside <If>, replaces "
      "Cache-Control.");
}

}  // namespace sessiongate
