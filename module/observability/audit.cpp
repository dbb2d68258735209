#include "module/observability/audit.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <mutex>
#include <nlohmann/json.hpp>

#include "lib/base/unique_fd.h"
#include "lib/session/protocol/results.h"
#include "module/base/log.h"
#include "module/base/log_sampler.h"
#include "module/base/redact.h"
#include "module/base/thread_pool.h"
#include "module/base/time_text.h"
#include "module/observability/metrics.h"

namespace sessiongate::audit {
namespace {

using Time = std::chrono::system_clock::time_point;

constexpr std::size_t kMaxValueBytes = 512;
constexpr std::size_t kMaxQueuedEvents = 10'000;
// Any client can cause a failed login, so queue capacity is reserved for the events that record a
// change.
constexpr std::size_t kMaxQueuedFailures = kMaxQueuedEvents / 2;

struct Destination {
  std::mutex mutex;
  Settings settings;
  LogSampler sampler;
  std::atomic<std::uint64_t> unreported_lost_count = 0;
  // Last, because its destructor writes the queued events.
  ThreadPool writer{{.max_threads = 1, .max_queued_jobs = kMaxQueuedEvents}};
};

Destination& get_destination() {
  static Destination instance;
  return instance;
}

std::string format_event(const Settings& settings, Time event_time, std::string_view event,
                         const Details& details) {
  const std::string time = format_iso_time(event_time);
  nlohmann::ordered_json object = {{"time", time}, {"event", event}};
  // The log adds its own timestamp.
  std::string text = settings.file.empty() ? std::string(event) : fmt::format("{} {}", time, event);
  for (const auto& [name, value] : details) {
    if (value.empty()) continue;
    // Callers name only users that exist. Redaction would let one choose a name that is hidden.
    const std::string redacted =
        (name == "user" ? std::string(value) : redact_secrets(value)).substr(0, kMaxValueBytes);
    object[std::string(name)] = redacted;
    text += fmt::format(" {}={:?}", name, redacted);
  }
  return settings.json ? object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)
                       : text;
}

// A file that a command creates as root must stay writable by the gate.
void chown_to_directory_owner(int file, const std::filesystem::path& path) {
  struct stat directory{};
  check_syscall(stat(path.parent_path().c_str(), &directory), "cannot write " + path.string());
  check_syscall(fchown(file, directory.st_uid, directory.st_gid), "cannot write " + path.string());
}

// Opens the file for each line, so that log rotation needs no signal.
void append_line(const std::string& path, const std::string& line) {
  constexpr int kFlags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW;
  const UniqueFd created(open(path.c_str(), kFlags | O_CREAT | O_EXCL, 0640));
  if (created.get() >= 0 && geteuid() == 0) chown_to_directory_owner(created.get(), path);
  const UniqueFd file(check_syscall(open(path.c_str(), kFlags), "cannot write " + path));
  const std::string text = line + '\n';
  const int written = check_syscall(static_cast<int>(write(file.get(), text.data(), text.size())),
                                    "cannot write " + path);
  if (written == std::ssize(text)) return;
  // The disk is full. Remove the partial line, which would corrupt the next one.
  std::ignore = ftruncate(file.get(), lseek(file.get(), 0, SEEK_CUR) - written);
  throw std::system_error(ENOSPC, std::generic_category(), "cannot write " + path);
}

// Writes `line` to `file`, or to the log if `file` is empty. Returns false if that fails.
bool write_line(const std::string& file, const std::string& line, Time time) {
  if (file.empty()) return log::write_unqueued(log::Level::kInfo, line, time);
  try {
    append_line(file, line);
    return true;
  } catch (const std::system_error& error) {
    std::ignore = log::write_unqueued(
        log::Level::kError, fmt::format("{}; the event was: {}", error.what(), line), time);
    return false;
  }
}

// Returns false if the queue holds `queue_limit` events.
bool enqueue_event(std::string_view event, const Details& details, std::size_t queue_limit) {
  std::unique_lock lock(get_destination().mutex);
  const Settings settings = get_destination().settings;
  lock.unlock();
  const Time time = std::chrono::system_clock::now();
  return get_destination().writer.submit(
      [file = settings.file, line = format_event(settings, time, event, details), time] {
        if (!write_line(file, line, time)) metrics::count_lost_event();
      },
      queue_limit);
}

void count_dropped_event() {
  metrics::count_lost_event();
  ++get_destination().unreported_lost_count;
}

std::string_view find_detail(const Details& details, std::string_view name) {
  const auto detail = std::ranges::find(details, name, &Details::value_type::first);
  return detail == details.end() ? "" : detail->second;
}

// Samples the failures that verify no credential, which the throttle therefore does not bound.
bool sample_failure(std::string_view event, const Details& details) {
  const std::string_view reason = find_detail(details, "reason");
  const bool names_user = !find_detail(details, "user").empty() || reason == "unknown_user";
  if (event == "login_failed" && names_user && reason != "throttled") return true;
  return get_destination().sampler.accept_line(fmt::format("{} {}", event, reason),
                                               find_detail(details, "address"));
}

}  // namespace

Settings Settings::read(const ConfigTable& audit) {
  const std::string format_name = audit.get_string("format").value_or("text");
  if (format_name != "text" && format_name != "json")
    audit.add_error("format", R"(must be "text" or "json")");
  Settings settings{.file = audit.get_path("file").value_or(""), .json = format_name == "json"};
  std::error_code error;
  if (!settings.file.empty() &&
      !std::filesystem::is_directory(std::filesystem::path(settings.file).parent_path(), error)) {
    audit.add_error("file", "is in a directory that does not exist; create that first");
  }
  return settings;
}

std::string_view get_result(const RevocationResult& revocation) {
  return revocation.unconfirmed ? kUnconfirmed : kDone;
}

void set_destination(const Settings& settings) {
  get_destination().writer.start_first_thread();
  const std::scoped_lock lock(get_destination().mutex);
  get_destination().settings = settings;
}

void record_event(std::string_view event, const Details& details) {
  metrics::count_event(event);
  const bool is_failure = event == "login_failed" || event == "logout_unconfirmed";
  if (is_failure && !sample_failure(event, details)) return;
  if (!enqueue_event(event, details, is_failure ? kMaxQueuedFailures : kMaxQueuedEvents)) {
    count_dropped_event();
  }
}

void report_omitted_events() {
  for (const auto& [kind, count] : get_destination().sampler.reset_interval()) {
    if (!enqueue_event("events_suppressed", {{"count", std::to_string(count)}, {"kind", kind}},
                       kMaxQueuedEvents)) {
      count_dropped_event();
    }
  }
  const std::uint64_t count = get_destination().unreported_lost_count.exchange(0);
  // This event may exceed the limit, so that a queue that stays full cannot hide the loss.
  if (count > 0 &&
      !enqueue_event("events_lost", {{"count", std::to_string(count)}}, 2 * kMaxQueuedEvents)) {
    get_destination().unreported_lost_count += count;
  }
}

void record_event_sync(const Settings& settings, std::string_view event, const Details& details) {
  const Time time = std::chrono::system_clock::now();
  // The result is ignored: a full disk must not prevent an admin from revoking access.
  write_line(settings.file, format_event(settings, time, event, details), time);
}

}  // namespace sessiongate::audit
