#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lib/crypto/keyring.h"
#include "lib/session/session_store.h"

// Counts failures in the store, for all gates. An attempt first reserves one unit of each of its
// limits, so parallel attempts cannot exceed a limit. Reservations are counted apart from failures:
// they can delay an attempt, but only failures can reject one.
namespace sessiongate {

// The counts that are kept for one subject, such as a user or an address.
struct ThrottleCounter {
  enum class Field : std::uint8_t { kFailures, kReservations, kSuccesses, kRefunds };

  // Hashes `subject` into one of `bucket_count` records whose names start with `table`. The hash is
  // keyed, and subjects that share a record are counted separately.
  ThrottleCounter(const Keyring& keys, std::string_view table, unsigned bucket_count,
                  std::string_view subject, std::chrono::seconds duration);

  // Returns the change that adds `delta` to `field`. A `delta` of 0 reads it.
  [[nodiscard]] CounterChange make_change(Field field, int delta) const;

  std::string bucket;
  std::uint64_t fingerprint;
  std::chrono::seconds window;
};

struct ThrottleLimit {
  std::string_view name;  // For the log.
  ThrottleCounter counter;
  std::uint32_t max_failures;
};

// A limit has been reached by failures.
struct Throttled {
  std::chrono::seconds retry_after;
  std::string_view limit;
};

// The remainder of a limit is reserved by attempts in progress. The caller should retry shortly.
struct Busy {};

// Must be released with the changes from make_release().
struct Reservation {
  std::vector<ThrottleLimit> limits;
};

using ThrottleDecision = std::variant<Reservation, Throttled, Busy, Unavailable>;

// Reserves one unit of all `limits`, or of none. Writes nothing if one is already reached.
[[nodiscard]] ThrottleDecision reserve_limits(SessionStore& sessions,
                                              std::vector<ThrottleLimit> limits);

// Returns the changes that release a reservation of `limits`, and count a failure against the first
// `failed_count` of them.
[[nodiscard]] std::vector<CounterChange> make_release(std::span<const ThrottleLimit> limits,
                                                      std::size_t failed_count = 0);

}  // namespace sessiongate
