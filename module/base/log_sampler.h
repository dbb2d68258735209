#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

namespace sessiongate {

// Limits the number of log lines of each kind per interval, and counts the others. Thread-safe.
class LogSampler {
 public:
  static constexpr std::size_t kMaxLinesPerKind = 250;
  static constexpr std::size_t kMaxLinesPerOrigin = 100;

  // Returns whether to write a line. `kind` must come from the code or the config, because each
  // takes memory. `origin`, such as a client's address, can use only part of the kind's quota.
  [[nodiscard]] bool accept_line(std::string_view kind, std::string_view origin);

  // Starts a new interval. Returns the nonzero counts of lines that the last one rejected, by kind.
  [[nodiscard]] std::map<std::string, std::uint64_t> reset_interval();

 private:
  struct Counts {
    std::size_t accepted = 0;
    std::uint64_t rejected = 0;
    std::unordered_map<std::size_t, std::size_t> accepted_by_origin_hash;
  };

  std::mutex mutex_;
  std::map<std::string, Counts, std::less<>> counts_by_kind_;
};

}  // namespace sessiongate
