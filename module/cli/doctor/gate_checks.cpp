#include <fmt/core.h>

#include <map>

#include "module/cli/doctor/diagnostic_context.h"
#include "module/cli/doctor/gate_report.h"

namespace sessiongate {
namespace {

constexpr int kReportRequestCount = 4;  // The web server may balance across gates.
constexpr int kMeasuredRequestCount = 30;

struct ReportSet {
  std::map<std::string, GateReport> reports;  // Keyed by instance ID.
  std::map<GateReport::Error::Code, GateReport::Error> errors;
};

ReportSet fetch_reports(ProbeClient& client, const Keyring& keys) {
  ReportSet results;
  for (int index = 0; index < kReportRequestCount; ++index) {
    if (const auto report = GateReport::fetch(client, keys)) {
      results.reports[report->instance.id] = *report;
    } else {
      results.errors.emplace(report.error().code, report.error());
    }
  }
  return results;
}

bool report_misrouted_check(DiagnosticContext& context) {
  // This location is `internal` in every nginx server block that includes server.conf.
  if (context.client.send({"/_gate/check"}).status / 100 != 2) return false;
  context.findings.add_problem(
      "check_routed_to_app",
      "Something else answers at /_gate/check with success. If nginx sends its check there, that "
      "can allow every request.",
      "Put `include sessiongate/server.conf;` in this server block, or `Use SessionGate` in this "
      "<VirtualHost>, above any rewrite.");
  return true;
}

void report_missing_gate(DiagnosticContext& context, long status) {
  if (status >= 500) {
    context.findings.add_problem(
        "gate_down", fmt::format("The web server cannot reach the gate (status {}).", status),
        "See `systemctl status sessiongate`. The web server must name the socket that is in "
        "`listen`, and its user must be in the socket's group.");
    return;
  }
  if (report_misrouted_check(context)) return;
  context.findings.add_problem(
      "no_gate_pages",
      fmt::format("/_gate/whoami is not answered by the gate (status {}), so nobody can log in.",
                  status),
      "This host needs `include sessiongate/server.conf;` or `Use SessionGate`, a running gate, "
      "and no rewrite, redirect or other login that takes /_gate/ first.");
}

void report_error(DiagnosticContext& context, const GateReport::Error& error) {
  switch (error.code) {
    case GateReport::Error::kProofRejected:
      context.findings.add_problem(
          "keys_differ",
          "A gate behind this URL does not know this key file, or runs an older version.",
          "Copy one key file to every gate and reload them. Run `sessiongate init` on one host "
          "only. Restart every gate after an upgrade.");
      break;
    case GateReport::Error::kWrongHost:
      context.findings.add_problem(
          "host_changed",
          fmt::format("A request for {} reaches the gate as one for {}, so it treats forms and "
                      "redirect targets as cross-origin.",
                      context.client.get_url().authority, error.host),
          "Make the load balancer pass the Host header on unchanged, with its port.");
      break;
    case GateReport::Error::kGateNotReached:
      context.findings.add_skipped(
          "gate_report",
          "A gate behind this URL answered one request and no later one, so its "
          "settings were not compared.");
      break;
  }
}

}  // namespace

void check_gate_reachability(DiagnosticContext& context) {
  const ProbeResponse whoami = context.client.send({"/_gate/whoami"});
  context.is_gate_reachable = whoami.status == 401 && whoami.count_matches("\"no_session\"") > 0;
  if (!context.is_gate_reachable) {
    report_missing_gate(context, whoami.status);
    return;
  }
  context.findings.add_ok("gate", "The gate answers under /_gate/.");
  report_misrouted_check(context);
  if (!context.installation) return;

  const ReportSet results = fetch_reports(context.client, context.installation->keys);
  for (const auto& [code, error] : results.errors) report_error(context, error);
  for (const auto& [id, report] : results.reports) context.reached_gates.push_back(report.instance);
  if (results.reports.empty()) return;
  context.findings.add_ok(
      "client_address",
      fmt::format("The gate sees this machine as {}. That must not be the address of "
                  "a load balancer.",
                  results.reports.begin()->second.client_address));
}

std::optional<TrafficCounts> measure_traffic(DiagnosticContext& context) {
  if (!context.installation || context.reached_gates.empty()) return std::nullopt;
  const ReportSet before = fetch_reports(context.client, context.installation->keys);
  for (int sent = 0; sent < kMeasuredRequestCount; ++sent) {
    static_cast<void>(
        context.client.send({context.client.get_url().target, context.denial_headers}));
  }
  TrafficCounts traffic{.request_count = kMeasuredRequestCount};
  for (const auto& [id, after] :
       fetch_reports(context.client, context.installation->keys).reports) {
    const auto baseline = before.reports.find(id);
    if (baseline == before.reports.end()) continue;
    traffic.authz_count += after.authz_count - baseline->second.authz_count;
    traffic.connection_count += after.connection_count - baseline->second.connection_count;
  }
  return traffic;
}

void check_connection_reuse(DiagnosticContext& context) {
  const std::optional<TrafficCounts> traffic = measure_traffic(context);
  if (!traffic) return;
  const std::string counts = fmt::format("{} checks took {} new connections", traffic->authz_count,
                                         traffic->connection_count);
  if (traffic->authz_count < kReportRequestCount) {
    context.findings.add_skipped("connections",
                                 "Too few checks reached a gate to count its connections.");
  } else if (traffic->connection_count * 10 < traffic->authz_count * 9) {
    context.findings.add_ok("connections", "Connections to the gate are reused: " + counts + '.');
  } else {
    context.findings.add_warning(
        "connections_not_kept", "Connections to the gate are not reused: " + counts + '.',
        "nginx: add `keepalive 64;` to `upstream sessiongate`. Apache: load mod_sessiongate, as "
        "mod_authnz_fcgi connects for every check.");
  }
}

}  // namespace sessiongate
