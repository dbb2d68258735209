#pragma once

#include <fmt/core.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

// The program's log, on standard error. Format what a client sent with {:?}, which quotes and
// escapes it, and never pass a secret: only tokens and session cookies are redacted.
namespace sessiongate::log {

enum class Level : std::uint8_t { kInfo, kWarning, kError };

// After this call, lines are sampled and are written by a dedicated thread. Lines that do not fit
// its queue are dropped and counted, so that a stalled reader blocks no other thread. Throws
// std::system_error if the thread cannot start.
void write_in_background();

// Returns whether to write a line, and counts it as suppressed if not. See LogSampler.
[[nodiscard]] bool sample_line(std::string_view kind, std::string_view origin);

// Writes `message`, unless too many lines of this `kind` have been written in this interval.
void write_sampled(Level level, std::string_view kind, std::string message);

// For a line about one request that sample_line() has accepted. Such lines can fill only part of
// the queue, which reserves capacity for warnings about the gate.
void write_request_line(Level level, std::string message);

// Bypasses sampling, redaction and the queue, so it can block. Returns false if the write failed.
[[nodiscard]] bool write_unqueued(Level level, std::string_view message,
                                  std::chrono::system_clock::time_point time);

// Logs the counts of lines suppressed and lost since the last call, and starts a new interval.
void report_omitted_lines();

struct OmittedLines {
  std::uint64_t suppressed;
  std::uint64_t lost;
};
// The totals since the process started.
[[nodiscard]] OmittedLines get_omitted_lines();

// Lines with the same `format` are one kind for sampling.
template <typename... Args>
void write_formatted(Level level, fmt::format_string<Args...> format, Args&&... args) {
  const fmt::string_view kind = format;
  write_sampled(level, {kind.data(), kind.size()},
                fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write_formatted<Args...>(Level::kInfo, format, std::forward<Args>(args)...);
}

template <typename... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write_formatted<Args...>(Level::kWarning, format, std::forward<Args>(args)...);
}

template <typename... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write_formatted<Args...>(Level::kError, format, std::forward<Args>(args)...);
}

}  // namespace sessiongate::log
