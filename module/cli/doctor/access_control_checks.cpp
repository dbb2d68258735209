#include <fmt/core.h>

#include "lib/base/text.h"
#include "module/cli/doctor/diagnostic_context.h"

namespace sessiongate {
namespace {

constexpr const char* kProtectRemedy =
    "nginx: add `set $sessiongate_app NAME;` and the snippet's `include` to each location that "
    "serves it, the PHP location too. Apache: add `Use SessionGateApp NAME`.";

constexpr const char* kCheckSkippedRemedy =
    " If they are there: `return` and `rewrite` act before the check, `satisfy any` skips it, and "
    "an `auth_request` of your own or a cache may answer in its place.";

constexpr const char* kDenialIgnoredRemedy =
    "Use the shipped snippets in place of lines of your own. Look for an `error_page` or a "
    "`fastcgi_cache` that the check inherits, `satisfy any`, or a second `Require`.";

bool is_denial(const ProbeResponse& response) {
  return response.is_login_redirect() || response.status == 401 || response.status == 403;
}

void report_unprotected_url(DiagnosticContext& context, const ProbeResponse& response) {
  const std::string message = fmt::format(
      "This URL is not protected: an anonymous client gets status {}.", response.status);
  const std::optional<TrafficCounts> traffic = measure_traffic(context);
  if (!traffic) {
    context.findings.add_problem(
        "not_protected", message,
        fmt::format("{}{} {}", kProtectRemedy, kCheckSkippedRemedy, kDenialIgnoredRemedy));
  } else if (traffic->authz_count < traffic->request_count) {
    context.findings.add_problem("not_protected",
                                 message + " The gate receives no authorization request.",
                                 fmt::format("{}{}", kProtectRemedy, kCheckSkippedRemedy));
  } else {
    // On a busy site, the counted authorization requests may come from other clients.
    context.findings.add_problem(
        "refusal_overruled", message + " The web server seems to ignore the gate's denial.",
        fmt::format("{} Otherwise the gate receives no authorization request. {}",
                    kDenialIgnoredRemedy, kProtectRemedy));
  }
}

void report_missing_login_redirect(DiagnosticContext& context, long status) {
  const std::string message =
      fmt::format("An anonymous client gets status {}, not the login page.", status);
  if (status >= 500 || status == 400) {
    context.findings.add_problem(
        "check_fails", message,
        "The web server's error log has the cause. If it names the app and not "
        "the check, this URL is not protected. On nginx, a rewrite above "
        "`include sessiongate/server.conf;` gives this status too.");
  } else {
    context.findings.add_problem(
        "no_login_offered", message,
        "If the gate's log says unknown_app, give the location the name of an [app.NAME]. "
        "Otherwise look for `deny`, `auth_basic`, `Require` or `error_page` in the web server.");
  }
}

// Returns requests that web servers commonly route to a different config block than `page`.
std::vector<std::pair<std::string, ProbeRequest>> make_bypass_probes(
    const std::string& page, const std::vector<std::string>& headers) {
  std::vector<std::pair<std::string, ProbeRequest>> probes;
  for (const char* extension :
       {".php", ".cgi", ".pl", ".py", ".html", ".js", ".css", ".png", ".pdf"}) {
    probes.emplace_back(fmt::format("names ending in {}", extension),
                        ProbeRequest{page + extension, headers});
  }
  probes.emplace_back("POST requests", ProbeRequest{page, headers, "probe=1"});
  ProbeRequest upgrade{page, headers};
  upgrade.headers.insert(
      upgrade.headers.end(),
      {"Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13",
       "Sec-WebSocket-Key: " + to_base64(generate_random_bytes(16), Base64::kPadded)});
  probes.emplace_back("WebSocket requests", upgrade);
  return probes;
}

}  // namespace

bool check_access_control(DiagnosticContext& context) {
  const std::string& target = context.client.get_url().target;
  const ProbeResponse response = context.client.send({target});
  if (response.is_login_redirect()) {
    context.findings.add_ok("protected", "An anonymous client is redirected to the login page.");
    return true;
  }
  if (is_denial(response) || response.status == 400 || response.status >= 500) {
    report_missing_login_redirect(context, response.status);
    return false;
  }
  // The gate denies invalid credentials even on a public page.
  const std::string authorization =
      "Authorization: Basic " + to_base64(generate_probe_marker() + ":x", Base64::kPadded);
  if (context.client.send({target, {authorization}}).is_login_redirect()) {
    context.denial_headers = {authorization};
    context.findings.add_warning("public",
                                 "The gate is queried, and allows anonymous access to this URL.",
                                 "If that is not meant, remove `public` from the app's section.");
    return true;
  }
  report_unprotected_url(context, response);
  return false;
}

void check_bypass_routes(DiagnosticContext& context) {
  const std::string& target = context.client.get_url().target;
  const std::string path = target.substr(0, target.find('?'));
  const std::string directory = path.substr(0, path.rfind('/') + 1);
  const auto is_protected = [&](const std::string& page) {
    return context.client.send({page, context.denial_headers}).is_login_redirect();
  };

  if (path.substr(directory.size()).starts_with("index.") &&
      context.client.send({directory, context.denial_headers}).status / 100 == 2) {
    context.findings.add_problem(
        "index_open",
        fmt::format("{} is protected, but an anonymous client can read {}.", path, directory),
        "Protect the directory too: its index file is served under both URLs.");
  }

  // Probe a nonexistent page, so that no request has side effects.
  std::string page = directory + generate_probe_marker();
  if (!is_protected(page)) page = path + '/' + generate_probe_marker();
  if (!is_protected(page)) {
    context.findings.add_skipped("side_doors", "No sibling or child URL of this one is protected.");
    return;
  }
  std::vector<std::string> unprotected_routes;
  for (const auto& [name, probe] : make_bypass_probes(page, context.denial_headers)) {
    // A load balancer or a firewall may reject unusual requests before authorization.
    const ProbeResponse response = context.client.send(probe);
    if (!is_denial(response) && response.status != 400 && response.status != 405)
      unprotected_routes.push_back(name);
  }
  const std::string path_prefix = page.substr(0, page.rfind('/') + 1);
  if (unprotected_routes.empty()) {
    context.findings.add_ok(
        "side_doors",
        fmt::format("Scripts, files and posts under {} are protected too.", path_prefix));
    return;
  }
  context.findings.add_problem(
      "side_door",
      fmt::format("Under {} the check is skipped for {}.", path_prefix,
                  join(unprotected_routes, ", ")),
      fmt::format("nginx: another location serves these requests, usually a regex location. Add "
                  "`set $sessiongate_app NAME;` and a snippet to it. For PHP, that is `include "
                  "sessiongate/php.conf;` in place of `include snippets/fastcgi-php.conf;`. If "
                  "that location also serves public paths, protect a copy placed above it, and "
                  "start its pattern with `^{}.*`. Apache: move `Use SessionGateApp` out of any "
                  "<Limit> or <If>.",
                  path_prefix));
}

}  // namespace sessiongate
