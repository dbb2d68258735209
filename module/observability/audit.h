#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/config/config_file.h"

namespace sessiongate {
struct RevocationResult;
}

// The audit log: logins, failed logins, logouts and changes. docs/monitoring.md lists the events.
namespace sessiongate::audit {

// [audit]
struct Settings {
  std::string file;  // Empty sends a gate's events to its log.
  bool json = false;

  [[nodiscard]] static Settings read(const ConfigTable& audit);
};

// Names and values. An empty value is left out. Put the client's address first, for fail2ban.
using Details = std::vector<std::pair<std::string_view, std::string_view>>;

// The values of the detail "result".
inline constexpr std::string_view kDone = "done";
inline constexpr std::string_view kUnconfirmed = "unconfirmed";  // The write had no quorum.
inline constexpr std::string_view kFailed = "failed";

// kDone or kUnconfirmed.
[[nodiscard]] std::string_view get_result(const RevocationResult& revocation);

// Sets where record_event() writes. The first call starts the writer thread, and throws
// std::system_error if it cannot.
void set_destination(const Settings& settings);

// For the server process. Never blocks: if the file or the log stalls, events are queued, and are
// dropped and counted once the queue is full. `event` is a constant name. Failures that a client
// can repeat without limit are sampled.
void record_event(std::string_view event, const Details& details);

// Records the counts of events suppressed and lost since the last call, and starts a new sampling
// interval.
void report_omitted_events();

// For CLI commands. Blocks. An event that cannot be written to `settings.file` goes to the log.
void record_event_sync(const Settings& settings, std::string_view event, const Details& details);

}  // namespace sessiongate::audit
