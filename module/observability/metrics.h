#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Process-wide counters, which survive a reload. All functions are thread-safe. Labels must come
// from the config or the code, never from a client.
namespace sessiongate::metrics {

void count_connection();
void count_authorization(std::string_view app, std::string_view reason,
                         std::chrono::nanoseconds duration);
void count_lookup(bool is_cache_hit);
void count_event(std::string_view event);
void count_lost_event();

struct Totals {
  std::uint64_t connections;
  std::uint64_t checks;
};
[[nodiscard]] Totals get_totals();

// A gauge value that is computed at scrape time.
struct GaugeSample {
  std::string name;
  std::string help;
  std::string node;  // Its only label; may be empty.
  double value;
};

// Returns all counters and `gauges` in the Prometheus text format.
[[nodiscard]] std::string render_exposition(const std::vector<GaugeSample>& gauges);

}  // namespace sessiongate::metrics
