#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "lib/http/cookie.h"
#include "module/cli/command_audit.h"
#include "module/cli/commands.h"
#include "module/cli/doctor/diagnostic_context.h"
#include "module/cli/report.h"
#include "module/cli/user_support.h"
#include "module/config/gate_config.h"

namespace sessiongate {
namespace {

constexpr std::array<const char*, 4> kLevelNames = {"ok", "skipped", "warning", "problem"};

// A session for the probes. The destructor revokes it, also after an exception.
class ProbeSession {
 public:
  ProbeSession(const std::string& config_path, const Options& options, const Identity& identity)
      : audit_(config_path),
        user_(identity.user),
        sessions_(options, SessionStore::MaintenanceMode::kInline),
        outcome_(sessions_.create_session(identity, {.browser = "sessiongate doctor"})) {
    record_event("session_created", get_created() == nullptr ? audit::kFailed : audit::kDone);
  }
  ~ProbeSession() {
    if (get_created() == nullptr) return;
    record_event("revocation", audit::get_result(sessions_.revoke_session(get_created()->session)));
  }

  [[nodiscard]] const CreatedSession* get_created() const {
    return std::get_if<CreatedSession>(&outcome_);
  }

 private:
  void record_event(std::string_view event, std::string_view result) const {
    const std::string id = get_created() == nullptr ? "" : get_created()->session.id();
    audit_.record_event(
        event, {{"user", user_}, {"session", id}, {"reason", "doctor"}, {"result", result}});
  }

  CommandAudit audit_;
  std::string user_;
  SessionStore sessions_;
  std::variant<CreatedSession, Refused, Unavailable> outcome_;
};

void check_with_probe_session(DiagnosticContext& context, const std::string& config_path,
                              const std::optional<Identity>& user) {
  if (!user || !context.installation) {
    context.findings.add_skipped("session",
                                 "Add --user NAME to test what a logged-in user can forge.");
    return;
  }
  const Options& options = context.installation->options;
  const ProbeSession session(config_path, options, *user);
  if (const CreatedSession* created = session.get_created()) {
    check_authenticated_access(
        context, user->user,
        fmt::format("{}={}", get_cookie_name(options.cookie), created->cookie_value));
  } else {
    context.findings.add_problem("no_session", "No session could be started.",
                                 "`sessiongate session create NAME` tells why.");
  }
}

void check_site(DiagnosticContext& context, const std::string& config_path,
                const std::optional<Identity>& user) {
  try {
    check_gate_reachability(context);
    if (context.is_gate_reachable) check_cookie_attributes(context);
    if (!check_access_control(context)) return;
    check_bypass_routes(context);
    check_anonymous_access(context);
    check_with_probe_session(context, config_path, user);
    check_connection_reuse(context);
  } catch (const ProbeClient::TransportError& failure) {
    context.findings.add_problem(
        "no_reply", fmt::format("The site does not respond: {}", failure.what()),
        failure.is_tls_error
            ? "Give the site a certificate for this name, with its chain. For one that "
              "you signed yourself, add --ca-file FILE."
            : "Check that the web server runs, and on this port. If the name does not resolve to "
              "this host yet, add --address IP.");
  }
}

void print_findings(const Arguments& arguments, const std::vector<Finding>& findings) {
  if (arguments.has_value(kJsonFlag.name)) {
    std::vector<std::vector<Cell>> rows;
    for (const auto& [level, code, text, remedy] : findings) {
      rows.push_back({std::string(kLevelNames.at(level)), code, text, remedy});
    }
    print_listing(arguments, {"level", "code", "text", "cure"}, rows);
    return;
  }
  for (const Finding& finding : findings) {
    fmt::print("{:<9}{}\n", kLevelNames.at(finding.level), finding.text);
    if (!finding.remedy.empty()) fmt::print("{:<9}Remedy: {}\n", "", finding.remedy);
  }
  static_cast<void>(std::fflush(stdout));  // Must precede the summary on stderr.
}

void run_doctor(const Arguments& arguments) {
  const std::optional<Url> url = Url::parse(arguments.get_value("URL"));
  if (!url)
    throw UsageError("give a protected page's whole URL, such as https://example.com/wiki/");
  const auto get_option = [&](const char* name) {
    return arguments.has_value(name) ? arguments.get_value(name) : "";
  };
  DiagnosticContext context{.client = {*url, {get_option("--address"), get_option("--ca-file")}}};

  std::optional<Identity> user;
  if (arguments.has_value("--user") || access(arguments.config_path.c_str(), R_OK) == 0) {
    const GateConfig config = GateConfig::load(arguments.config_path);
    context.installation = Installation{config.store};
    const std::string name = get_option("--user");
    if (arguments.has_value("--user"))
      user = require_identity(config.directory->find_user(name), name);
  }

  check_site(context, arguments.config_path, user);
  if (context.installation) {
    check_cluster(context, *context.installation);
  } else {
    context.findings.add_skipped(
        "config",
        "Connections, gates and nodes were not examined: cannot read " + arguments.config_path);
  }
  print_findings(arguments, context.findings.get_all());
  const auto problem_count =
      std::ranges::count(context.findings.get_all(), Finding::kProblem, &Finding::level);
  if (problem_count > 0) {
    throw CommandFailed(
        fmt::format("found {} problem{}", problem_count, problem_count == 1 ? "" : "s"));
  }
}

}  // namespace

Command make_doctor_command() {
  return {
      "doctor",
      "Test a live site from outside, and report each problem and its remedy.",
      {{"URL", Parameter::kRequired, "A page that should need a login"},
       {"--user", Parameter::kOptional,
        "Also test as this user, in a session that ends afterwards"},
       {"--address", Parameter::kOptional, "Connect to this IP address, whatever the URL's host"},
       {"--ca-file", Parameter::kOptional, "Trust the certificates in this file"},
       kJsonFlag},
      run_doctor};
}

}  // namespace sessiongate
