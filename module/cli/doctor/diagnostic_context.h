#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/crypto/keyring.h"
#include "module/cli/doctor/findings.h"
#include "module/cli/doctor/probe_client.h"
#include "module/registry/instance_info.h"
#include "sessiongate/options.h"

namespace sessiongate {

// Data that is available only on a host with the config file.
struct Installation {
  Options options;
  Keyring keys = Keyring::load(options.key_file);
};

// State of one `doctor` run. The checks below append to `findings`, and may throw
// ProbeClient::TransportError.
struct DiagnosticContext {
  ProbeClient client;
  std::optional<Installation> installation = {};
  Findings findings = {};

  bool is_gate_reachable = false;
  std::vector<InstanceInfo> reached_gates = {};
  // Request headers that make the gate deny an anonymous request, if the web server consults it.
  std::vector<std::string> denial_headers = {};
};

// gate_checks.cpp
void check_gate_reachability(DiagnosticContext& context);
void check_connection_reuse(DiagnosticContext& context);

// The increase of the gates' counters over a series of anonymous requests for the URL.
struct TrafficCounts {
  std::int64_t request_count = 0;
  std::int64_t authz_count = 0;
  std::int64_t connection_count = 0;
};
[[nodiscard]] std::optional<TrafficCounts> measure_traffic(DiagnosticContext& context);

// check_access_control() returns whether the gate protects the URL.
[[nodiscard]] bool check_access_control(DiagnosticContext& context);
void check_bypass_routes(DiagnosticContext& context);

// identity_checks.cpp. `cookie` is the "name=value" of a session of `user`.
void check_anonymous_access(DiagnosticContext& context);
void check_authenticated_access(DiagnosticContext& context, const std::string& user,
                                const std::string& cookie);

// source_disclosure_checks.cpp. Reports scripts that the server sends as files to a client with
// `headers`.
void check_source_disclosure(DiagnosticContext& context, const std::vector<std::string>& headers);

// cache_checks.cpp. `response` is the protected page as a logged-in user received it.
void check_cache_headers(DiagnosticContext& context, const ProbeResponse& response);

// cookie_checks.cpp
void check_cookie_attributes(DiagnosticContext& context);

// cluster_checks.cpp
void check_cluster(DiagnosticContext& context, const Installation& installation);

}  // namespace sessiongate
