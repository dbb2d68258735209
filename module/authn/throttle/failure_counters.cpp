#include "module/authn/throttle/failure_counters.h"

#include <fmt/format.h>

#include <optional>
#include <ranges>
#include <utility>

#include "lib/base/bytes.h"

namespace sessiongate {
namespace {

using enum ThrottleCounter::Field;

// How long the reservations of a gate that has crashed can delay other attempts.
constexpr std::chrono::seconds kReservationLifetime{30};

// Adds `reserved` (0 or 1) to the reservations of each limit. Returns why the attempt cannot
// proceed, or std::nullopt if it can.
std::optional<ThrottleDecision> check_limits(SessionStore& sessions,
                                             std::span<const ThrottleLimit> limits, int reserved) {
  std::vector<CounterChange> changes;
  for (const ThrottleLimit& limit : limits) {
    changes.append_range(std::array{limit.counter.make_change(kFailures, 0),
                                    CounterChange{limit.counter.bucket, 0, limit.counter.window},
                                    limit.counter.make_change(kReservations, reserved)});
  }
  const auto counter_result = sessions.update_counters(changes);
  if (const auto* outage = std::get_if<Unavailable>(&counter_result)) return *outage;

  std::optional<Throttled> throttled;
  bool is_busy = false;
  for (const auto& [limit, counts] :
       std::views::zip(limits, std::get<0>(counter_result) | std::views::chunk(3))) {
    const CounterResult& own = counts[0];
    // Evicted counts may have been this subject's, so filling a record gains no attempt.
    const CounterResult& evicted = counts[1];
    const std::uint32_t failures = own.count + evicted.count;
    is_busy = is_busy || failures + counts[2].count >= limit.max_failures + reserved;
    if (failures < limit.max_failures) continue;
    const auto retry_after = (own.count >= limit.max_failures ? own : evicted).expires_in;
    if (!throttled || retry_after > throttled->retry_after) throttled = {retry_after, limit.name};
  }
  if (throttled) return *throttled;
  if (is_busy) return Busy{};
  return std::nullopt;
}

}  // namespace

ThrottleCounter::ThrottleCounter(const Keyring& keys, std::string_view table, unsigned bucket_count,
                                 std::string_view subject, std::chrono::seconds duration)
    : window(duration) {
  const auto digest = keys.compute_digest("throttle", subject);
  ByteReader reader(as_byte_view(digest));
  bucket = fmt::format("{}-{}", table, reader.get<std::uint32_t>() % bucket_count);
  fingerprint = reader.get<std::uint64_t>();
}

CounterChange ThrottleCounter::make_change(Field field, int delta) const {
  return {.name = bucket,
          .delta = delta,
          .window = field == kReservations ? kReservationLifetime : window,
          .subject = fingerprint + std::to_underlying(field)};
}

ThrottleDecision reserve_limits(SessionStore& sessions, std::vector<ThrottleLimit> limits) {
  if (std::optional<ThrottleDecision> rejection = check_limits(sessions, limits, 0))
    return *rejection;
  const std::optional<ThrottleDecision> rejection = check_limits(sessions, limits, 1);
  if (!rejection) return Reservation{std::move(limits)};
  if (!std::holds_alternative<Unavailable>(*rejection)) {
    std::ignore = sessions.update_counters(make_release(limits));
  }
  return *rejection;
}

std::vector<CounterChange> make_release(std::span<const ThrottleLimit> limits,
                                        std::size_t failed_count) {
  std::vector<CounterChange> changes;
  for (std::size_t index = 0; index < limits.size(); ++index) {
    changes.push_back(limits[index].counter.make_change(kReservations, -1));
    if (index < failed_count) changes.push_back(limits[index].counter.make_change(kFailures, 1));
  }
  return changes;
}

}  // namespace sessiongate
