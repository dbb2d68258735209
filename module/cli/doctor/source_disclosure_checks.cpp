#include <fmt/core.h>

#include <set>

#include "lib/base/text.h"
#include "module/cli/doctor/diagnostic_context.h"

namespace sessiongate {
namespace {

// Whether `response` is the program file at `path` instead of that program's output.
bool is_program_file(std::string_view path, const ProbeResponse& response) {
  if (response.status != 200) return false;
  if (path.ends_with(".php")) return response.body.contains("<?php");
  return response.body.starts_with("#!") || response.body.starts_with("\177ELF");
}

}  // namespace

void check_source_disclosure(DiagnosticContext& context, const std::vector<std::string>& headers) {
  const std::string& target = context.client.get_url().target;
  const std::string path = target.substr(0, target.find('?'));
  const std::string directory = path.substr(0, path.rfind('/') + 1);

  // A correct server runs these, so the list has only scripts that a GET may safely run.
  std::set<std::string> scripts{directory + "index.php", directory + "wp-config.php"};
  if (path.ends_with(".php") || path.ends_with(".cgi")) scripts.insert(path);

  std::vector<std::string> disclosed;
  for (const std::string& script : scripts) {
    // The unique query keeps a cache from serving this response to another client.
    const ProbeResponse response =
        context.client.send({script + '?' + generate_probe_marker(), headers});
    if (is_program_file(script, response)) disclosed.push_back(script);
  }
  if (disclosed.empty()) return;
  context.findings.add_problem(
      "source_served",
      fmt::format("Source code disclosure: a logged-in user can download {}.",
                  join(disclosed, ", ")),
      "nginx: `location ^~` disables the regex location that runs scripts. Either remove `^~` and "
      "protect the PHP location with `set $sessiongate_app NAME;` and `include "
      "sessiongate/php.conf;`, or nest the PHP location, with those lines, in the `^~` location. "
      "Apache: enable the `SetHandler` for these files. Then change every password in them.");
}

}  // namespace sessiongate
