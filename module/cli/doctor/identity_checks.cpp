#include <fmt/core.h>

#include <algorithm>

#include "lib/base/text.h"
#include "module/cli/doctor/diagnostic_context.h"

// A client can observe the headers that an app received only if the page reflects them.
namespace sessiongate {
namespace {

constexpr const char* kSnippetRemedy =
    "nginx: in the location that has the `*_pass`, add `set $sessiongate_app NAME;` and include "
    "sessiongate/proxy.conf, php.conf, fastcgi.conf, uwsgi.conf or scgi.conf, in place of your own "
    "`auth_request`. php.conf replaces snippets/fastcgi-php.conf. Apache: use `Use SessionGateApp` "
    "in place of lines of your own.";

std::vector<std::string> append_header(std::vector<std::string> headers, std::string header) {
  headers.push_back(std::move(header));
  return headers;
}

// Sends each spoofed header in a separate request, and returns those that the page reflects.
std::vector<std::string> find_spoofable_headers(DiagnosticContext& context,
                                                const std::string& target,
                                                const std::vector<std::string>& headers) {
  std::vector<std::string> accepted;
  const auto probe_header = [&](const std::string& name, const std::string& line,
                                std::string_view marker) {
    if (context.client.send({target, append_header(headers, line)}).count_matches(marker) > 0)
      accepted.push_back(name);
  };
  for (const char* field : {"User", "Groups", "Name", "Email", "Assertion"}) {
    for (const char* separator : {"-", "_"}) {
      const std::string name = fmt::format("Remote{}{}", separator, field);
      const std::string marker = generate_probe_marker();
      probe_header(name, name + ": " + marker, marker);
    }
  }
  const std::string marker = generate_probe_marker();
  probe_header("the name in a Basic header",
               "Authorization: Basic " + to_base64(marker + ":x", Base64::kPadded), marker);
  return accepted;
}

void report_header_spoofing(DiagnosticContext& context, std::string_view client_description,
                            const std::vector<std::string>& accepted) {
  context.findings.add_problem(
      "forged_identity",
      fmt::format("Header spoofing: the app receives headers that {} can forge: {}.",
                  client_description, join(accepted, ", ")),
      kSnippetRemedy);
}

void check_identity_headers(DiagnosticContext& context, const std::string& target,
                            const std::string& user, const std::vector<std::string>& headers) {
  // Returns the minimum and maximum of two requests, because the page may be dynamic.
  const auto count_user_occurrences = [&](const std::vector<std::string>& request_headers) {
    const std::size_t first = context.client.send({target, request_headers}).count_matches(user);
    return std::minmax({first, context.client.send({target, request_headers}).count_matches(user)});
  };
  const std::size_t baseline_count = count_user_occurrences(headers).first;
  if (const auto accepted = find_spoofable_headers(context, target, headers); !accepted.empty()) {
    report_header_spoofing(context, "a logged-in user", accepted);
  } else if (baseline_count > 0) {
    context.findings.add_ok("identity",
                            "The page names the user, and reflects no spoofed identity header.");
  } else {
    context.findings.add_skipped("identity",
                                 "The page does not name the user, so a spoofed identity header "
                                 "cannot be detected. Try a URL whose page does.");
  }
  if (count_user_occurrences(append_header(headers, "Connection: Remote-User")).second <
      baseline_count) {
    context.findings.add_problem(
        "identity_removed",
        "With `Connection: Remote-User`, a client can hide its name from the app.", kSnippetRemedy);
  }
}

}  // namespace

void check_anonymous_access(DiagnosticContext& context) {
  const std::string& target = context.client.get_url().target;
  std::vector<std::string> spoofed_headers = context.denial_headers;
  spoofed_headers.insert(spoofed_headers.end(),
                         {"Remote-User: admin", "X-Remote-User: admin",
                          "X-Forwarded-For: 127.0.0.1", "X-Real-IP: 127.0.0.1"});
  const ProbeResponse response = context.client.send({target, spoofed_headers});
  if (!response.is_login_redirect() && response.status < 400) {
    context.findings.add_problem(
        "forged_admission",
        "An anonymous client that spoofs Remote-User and the address 127.0.0.1 is allowed.",
        "Trust X-Forwarded-For from your load balancer alone (`set_real_ip_from`, "
        "`RemoteIPInternalProxy`), and let no request header decide whether the check runs.");
  }
  if (context.denial_headers.empty()) return;
  if (const auto accepted = find_spoofable_headers(context, target, {}); !accepted.empty()) {
    report_header_spoofing(context, "an anonymous client", accepted);
  }
}

void check_authenticated_access(DiagnosticContext& context, const std::string& user,
                                const std::string& cookie) {
  // A unique query string causes a cache miss, and keeps a cache from serving the response to other
  // clients.
  std::string target = context.client.get_url().target;
  target += (target.find('?') == std::string::npos ? '?' : '&') + generate_probe_marker();
  const std::vector<std::string> headers{"Cookie: " + cookie};

  check_source_disclosure(context, headers);
  const ProbeResponse response = context.client.send({target, headers});
  if (response.is_login_redirect() || response.status == 401) {
    context.findings.add_problem(
        "session_refused", "A valid session is asked to log in.",
        "The gate needs this config's key file, nodes and [cookie]. Nothing may cache the check, "
        "or remove the Cookie header before it.");
    return;
  }
  if (response.status >= 300) {
    context.findings.add_warning(
        "no_page",
        fmt::format("{} gets status {}, so the app's page was not examined.", user,
                    response.status),
        "Name a user whom the app allows, and the URL of a page that it serves.");
    return;
  }
  context.findings.add_ok("session", fmt::format("{} is allowed.", user));
  check_cache_headers(context, response);

  if (const ProbeResponse anonymous_response =
          context.client.send({target, context.denial_headers});
      anonymous_response.status / 100 == 2) {
    context.findings.add_problem(
        "admission_cached", "Once a user has fetched a page, an anonymous client can too.",
        "A cache in front stores protected pages, or the check inherits a `fastcgi_cache`. Exclude "
        "these URLs from the cache, and use the shipped snippets.");
    return;
  }
  if (response.count_matches(cookie.substr(cookie.find('=') + 1)) > 0) {
    context.findings.add_problem(
        "cookie_leaks", "The app gets the session cookie, with which it can open every other app.",
        kSnippetRemedy);
  }
  check_identity_headers(context, target, user, headers);
}

}  // namespace sessiongate
