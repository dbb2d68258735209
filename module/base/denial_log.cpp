#include "module/base/denial_log.h"

#include "module/base/log.h"
#include "module/base/redact.h"

namespace sessiongate {
namespace {

constexpr std::size_t kMaxPathSize = 200;

bool sample_rejection(const Request& request, std::string_view code, std::string_view app) {
  thread_local std::string kind;  // Reused, so that a suppressed line allocates nothing.
  kind.assign("refused ").append(code);
  // An unknown app name is omitted, so that the set of kinds stays bounded.
  if (!app.empty() && code != "unknown_app") kind.append(" ").append(app);
  return log::sample_line(kind, request.address);
}

}  // namespace

void log_rejected_request(const Request& request, int status, std::string_view reason,
                          std::optional<std::string_view> app) {
  if (!sample_rejection(request, reason.substr(0, reason.find(' ')), app.value_or(""))) return;
  // A query or a fragment may hold secrets.
  const std::string path =
      redact_secrets(request.target.substr(0, request.target.find_first_of("?#")));
  log::write_request_line(
      status >= 500 ? log::Level::kError : log::Level::kInfo,
      fmt::format("refused address={:?} status={} reason={}{} path={:?}", request.address, status,
                  reason, app ? fmt::format(" app={:?}", *app) : "", path.substr(0, kMaxPathSize)));
}

}  // namespace sessiongate
