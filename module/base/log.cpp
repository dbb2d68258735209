#include "module/base/log.h"

#include <spdlog/details/log_msg.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <mutex>
#include <optional>

#include "module/base/log_sampler.h"
#include "module/base/redact.h"
#include "module/base/thread_pool.h"

namespace sessiongate::log {
namespace {

constexpr std::size_t kMaxQueuedLines = 2048;
constexpr std::size_t kMaxQueuedRequestLines = 1024;

struct Output {
  Output() { sink.set_pattern("sessiongate: %l: %v"); }

  std::mutex mutex;
  spdlog::sinks::stderr_sink_st sink;
};

// Never destroyed: the audit log's thread writes its queued events to it while the process exits.
Output& get_output() {
  static Output& output = *new Output();
  return output;
}

struct Log {
  LogSampler sampler;
  std::atomic<std::uint64_t> suppressed_count = 0;
  std::atomic<std::uint64_t> lost_count = 0;
  std::atomic<std::uint64_t> unreported_lost_count = 0;
  std::optional<ThreadPool> writer;  // Last, because its destructor writes the queued lines.
};

Log& get_log() {
  static Log log;
  return log;
}

// Calls `on_loss`, on any thread, if the queue holds `queue_limit` lines or the write fails.
void enqueue_line(Level level, std::string message, std::size_t queue_limit,
                  const std::function<void()>& on_loss) {
  auto write_line = [level, message = std::move(message), time = std::chrono::system_clock::now(),
                     on_loss] {
    if (!write_unqueued(level, redact_secrets(message), time)) on_loss();
  };
  std::optional<ThreadPool>& writer = get_log().writer;
  if (!writer) {
    write_line();
  } else if (!writer->submit(std::move(write_line), queue_limit)) {
    on_loss();
  }
}

void count_lost_line() {
  ++get_log().lost_count;
  ++get_log().unreported_lost_count;
}

}  // namespace

void write_in_background() {
  Log& log = get_log();
  get_output().sink.set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %l: %v");
  log.writer.emplace(ThreadPool::Limits{.max_threads = 1, .max_queued_jobs = kMaxQueuedLines});
  log.writer->start_first_thread();
}

bool sample_line(std::string_view kind, std::string_view origin) {
  Log& log = get_log();
  if (!log.writer || log.sampler.accept_line(kind, origin)) return true;
  log.suppressed_count.fetch_add(1, std::memory_order_relaxed);
  return false;
}

void write_sampled(Level level, std::string_view kind, std::string message) {
  if (!sample_line(kind, message)) return;
  enqueue_line(level, std::move(message), kMaxQueuedLines, count_lost_line);
}

void write_request_line(Level level, std::string message) {
  enqueue_line(level, std::move(message), kMaxQueuedRequestLines, count_lost_line);
}

bool write_unqueued(Level level, std::string_view message,
                    std::chrono::system_clock::time_point time) {
  constexpr std::array kLevels = {spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  Output& output = get_output();
  const std::scoped_lock lock(output.mutex);
  // The sink ignores write errors, but they set the stream's error indicator.
  std::clearerr(stderr);
  output.sink.log({time, {}, "", kLevels.at(static_cast<std::size_t>(level)), message});
  return std::ferror(stderr) == 0;
}

void report_omitted_lines() {
  Log& log = get_log();
  for (const auto& [kind, count] : log.sampler.reset_interval()) {
    enqueue_line(Level::kWarning, fmt::format("suppressed count={} kind={:?}", count, kind),
                 kMaxQueuedLines, count_lost_line);
  }
  if (const std::uint64_t count = log.unreported_lost_count.exchange(0); count > 0) {
    enqueue_line(Level::kWarning,
                 fmt::format("lost count={}: standard error was blocked or not writable", count),
                 kMaxQueuedLines, [&log, count] { log.unreported_lost_count += count; });
  }
}

OmittedLines get_omitted_lines() {
  return {.suppressed = get_log().suppressed_count, .lost = get_log().lost_count};
}

}  // namespace sessiongate::log
