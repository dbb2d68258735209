#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>

#include "sessiongate/session.h"

// Parameter and result types of the protocol's operations, without its internal types.
namespace sessiongate {

template <typename T>
using OrUnavailable = std::variant<T, Unavailable>;

// The result of revoking sessions. Do not report it before `effective_after` has elapsed: until
// then another process may still allow requests from its cache.
struct [[nodiscard]] RevocationResult {
  std::size_t session_count = 0;
  std::optional<Unavailable> unconfirmed = {};  // Set if too few replicas stored the write.
  std::chrono::milliseconds effective_after{0};

  // Merges the result of a further step of the same revocation.
  void merge(const RevocationResult& step) {
    session_count += step.session_count;
    if (!unconfirmed) unconfirmed = step.unconfirmed;
    effective_after = std::max(effective_after, step.effective_after);
  }
};

struct CreatedSession {
  Session session;
  std::string cookie_value;
  RevocationResult replaced = {};  // For the sessions that it replaced.
};

struct CounterChange {
  std::string name;
  int delta = 0;                // 0 only reads. A count never falls below 0.
  std::chrono::seconds window;  // The count expires this long after its first increase.
  // Selects one of the counts that share the record `name`. A full record evicts its lowest count,
  // and adds that to the count of subject 0.
  std::uint64_t subject = 0;
  bool restarts_window = false;  // The count then expires `window` after this increase.
};

// The result of one CounterChange.
struct CounterResult {
  std::uint32_t count = 0;
  std::chrono::seconds expires_in{0};  // Rounded up; 0 if `count` is 0.
  std::uint32_t decrease = 0;          // What this change subtracted on a majority of replicas.
};

using DataReadResult = std::variant<std::map<std::string, std::string>, NoSession, Unavailable>;
// After Unavailable the write may or may not have been made.
using DataWriteResult = std::variant<std::monostate, NoSession, Refused, Unavailable>;

}  // namespace sessiongate
