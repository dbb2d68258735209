#include "module/authn/throttle/throttle.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "lib/base/text.h"
#include "lib/base/user_name.h"
#include "module/authn/throttle/device_cookie.h"

namespace sessiongate {
namespace {

using enum ThrottleCounter::Field;

// These bound the space in memcached, whatever names are tried. Known addresses have records of
// their own, so that failures cannot evict them.
constexpr unsigned kFailureBuckets = 16384;
constexpr unsigned kKnownAddressBuckets = 2048;

constexpr std::chrono::days kKnownAddressLifetime{28};

// A mistyped name cannot be matched to a later login. So one failure of an address is refunded for
// this many different users who log in from it.
constexpr std::uint32_t kUsersPerRefund = 4;

// Short, because a fault of the provider makes callbacks fail too.
constexpr std::chrono::seconds kCallbackWindow{60};

// The owner of device cookie entries for logins through a provider. No make_username_key() starts
// with a space.
constexpr std::string_view kProviderOwner = " provider";

// Returns the throttle key of `address`. For IPv6 it is the /64 prefix, since one client controls
// the whole prefix.
std::string get_client_key(std::string_view address) {
  const std::string text(take_until(address, '%'));
  in6_addr parsed{};
  if (inet_pton(AF_INET6, text.c_str(), &parsed) != 1 &&
      inet_pton(AF_INET6, ("::ffff:" + text).c_str(), &parsed) != 1) {
    return "unknown";
  }
  const std::size_t prefix_bytes = IN6_IS_ADDR_V4MAPPED(&parsed) ? 16 : 8;
  return to_base64({reinterpret_cast<const char*>(parsed.s6_addr), prefix_bytes});
}

// Replaces `decision`, which is Throttled, by `fallback` unless that is absent or throttled
// longer.
void apply_fallback(ThrottleDecision& decision, std::optional<ThrottleDecision> fallback) {
  if (!fallback) return;
  const auto* throttled = std::get_if<Throttled>(&*fallback);
  if (throttled == nullptr || throttled->retry_after < std::get<Throttled>(decision).retry_after) {
    decision = std::move(*fallback);
  }
}

}  // namespace

ThrottleSettings ThrottleSettings::read(const ConfigTable& root) {
  const ConfigTable table = root.get_table("throttle");
  ThrottleSettings settings;
  const auto read_limit = [&](std::string_view key, std::uint32_t& limit) {
    limit = static_cast<std::uint32_t>(table.get_integer(key, 1, 1'000'000).value_or(limit));
  };
  settings.enabled = table.get_bool("enabled").value_or(settings.enabled);
  settings.window = table.get_duration("window").value_or(settings.window);
  read_limit("per_user_and_address", settings.per_user_and_address);
  read_limit("per_user", settings.per_user);
  read_limit("per_address", settings.per_address);
  if (settings.window > std::chrono::hours(24)) table.add_error("window", "must be at most 1d");
  // One address can reach its limit twice within the user's window.
  if (settings.per_user <= 2 * settings.per_user_and_address) {
    table.add_error("per_user", fmt::format("({}) must be more than twice per_user_and_address "
                                            "({}), or one anonymous client could lock a user out",
                                            settings.per_user, settings.per_user_and_address));
  }
  return settings;
}

Throttle::Throttle(const ThrottleSettings& settings, SessionStore& sessions, const Keyring& keys)
    : settings_(settings), sessions_(sessions), keys_(keys) {}

struct Throttle::Subjects {
  std::string name;
  ThrottleLimit pair;
  ThrottleLimit user;
  ThrottleLimit address;
  ThrottleCounter known_address;
};

Throttle::Subjects Throttle::get_subjects(const LoginAttempt& attempt) const {
  const std::string name = make_username_key(attempt.user);
  const std::string client = get_client_key(attempt.address);
  const std::string pair = client + ' ' + name;
  return {
      .name = name,
      .pair = {"per_user_and_address", make_counter("pair", pair), settings_.per_user_and_address},
      .user = {"per_user", make_counter("user", name), settings_.per_user},
      .address = {"per_address", make_counter("address", client), settings_.per_address},
      .known_address = {keys_, "known", kKnownAddressBuckets, pair, kKnownAddressLifetime}};
}

ThrottleCounter Throttle::make_counter(std::string_view kind, std::string_view subject) const {
  return {keys_, "failures", kFailureBuckets, fmt::format("{} {}", kind, subject),
          settings_.window};
}

ThrottleDecision Throttle::begin_attempt(const LoginAttempt& attempt) {
  if (!settings_.enabled) return Reservation{};
  const Subjects subjects = get_subjects(attempt);
  ThrottleDecision decision =
      reserve_limits(sessions_, {subjects.pair, subjects.user, subjects.address});
  if (std::holds_alternative<Throttled>(decision)) {
    apply_fallback(decision, begin_from_known_browser(attempt));
  }
  if (std::holds_alternative<Throttled>(decision)) {
    apply_fallback(decision, begin_from_known_address(subjects));
  }
  return decision;
}

std::optional<ThrottleDecision> Throttle::begin_from_known_browser(const LoginAttempt& attempt) {
  const std::string name = make_username_key(attempt.user);
  const auto device_entry = find_device_entry(keys_, attempt.device_cookie, name);
  if (!device_entry) return std::nullopt;
  ThrottleDecision decision = reserve_limits(
      sessions_, {{"per_user_and_address", make_counter("device", get_device_id(*device_entry)),
                   settings_.per_user_and_address},
                  {"per_user", make_counter("devices", name), settings_.per_user}});
  const auto* reservation = std::get_if<Reservation>(&decision);
  if (reservation == nullptr) return decision;
  const auto lookup = attempt.get_password_fingerprint();
  if (const auto* outage = std::get_if<Unavailable>(&lookup)) {
    release_attempt(*reservation);
    return *outage;
  }
  const std::optional<std::string>& password_fingerprint = std::get<0>(lookup);
  if (password_fingerprint && matches_password(keys_, *device_entry, name, *password_fingerprint))
    return decision;
  // Counted against the outdated cookie only, which bounds the lookups that it can cause.
  std::ignore = sessions_.update_counters(make_release(reservation->limits, 1));
  return std::nullopt;
}

std::optional<ThrottleDecision> Throttle::begin_from_known_address(const Subjects& subjects) {
  const auto logins =
      sessions_.update_counters(std::array{subjects.known_address.make_change(kSuccesses, 0)});
  if (const auto* outage = std::get_if<Unavailable>(&logins)) return *outage;
  if (std::get<0>(logins).front().count == 0) return std::nullopt;
  const ThrottleLimit user{"per_user", make_counter("known addresses", subjects.name),
                           settings_.per_user};
  return reserve_limits(sessions_, {subjects.pair, user, subjects.address});
}

ThrottleDecision Throttle::begin_callback(std::string_view address, std::string_view browser_id,
                                          std::string_view device_cookie) {
  if (!settings_.enabled) return Reservation{};
  const auto make_callback_counter = [&](std::string_view kind, std::string_view subject) {
    ThrottleCounter counter = make_counter(kind, subject);
    counter.window = std::min(counter.window, kCallbackWindow);
    return counter;
  };
  const auto make_browser_limit = [&](std::string_view kind, std::string_view id) {
    return ThrottleLimit{"per_user_and_address", make_callback_counter(kind, id),
                         settings_.per_user_and_address};
  };
  ThrottleDecision decision = reserve_limits(
      sessions_,
      {make_browser_limit("callback browser", browser_id),
       {"per_address", make_callback_counter("callback address", get_client_key(address)),
        settings_.per_address}});
  const auto device_entry = find_device_entry(keys_, device_cookie, kProviderOwner);
  if (device_entry && std::holds_alternative<Throttled>(decision)) {
    apply_fallback(decision,
                   reserve_limits(sessions_, {make_browser_limit("callback device",
                                                                 get_device_id(*device_entry))}));
  }
  return decision;
}

void Throttle::record_failure(const Reservation& reservation) {
  if (!settings_.enabled) return;
  std::ignore =
      sessions_.update_counters(make_release(reservation.limits, reservation.limits.size()));
}

void Throttle::release_attempt(const Reservation& reservation) {
  if (settings_.enabled) std::ignore = sessions_.update_counters(make_release(reservation.limits));
}

void Throttle::record_success(const LoginAttempt& attempt, const Reservation& reservation) {
  if (!settings_.enabled) return;
  const Subjects subjects = get_subjects(attempt);
  CounterChange known_address_change = subjects.known_address.make_change(kSuccesses, 1);
  known_address_change.restarts_window = true;
  std::vector changes = {reservation.limits.front().counter.make_change(kFailures, 0),
                         subjects.user.counter.make_change(kRefunds, 0),
                         subjects.pair.counter.make_change(kSuccesses, 1),
                         subjects.address.counter.make_change(kFailures, 0), known_address_change};
  changes.append_range(make_release(reservation.limits));
  const auto counter_result = sessions_.update_counters(changes);
  const auto* counts = std::get_if<0>(&counter_result);
  if (counts == nullptr) return;
  const std::uint32_t typo_count = (*counts)[0].count;
  const std::uint32_t refund_count = (*counts)[1].count;
  const bool is_first_login = (*counts)[2].count == 1;
  const bool address_has_failures = (*counts)[3].count > 0;

  // Capped, or an attacker at the address of a user who logs in often could guess without limit.
  if (typo_count > 0 && refund_count < settings_.per_user) {
    refund_failures(reservation, subjects.user.counter,
                    std::min(typo_count, settings_.per_user - refund_count));
  }
  if (is_first_login && address_has_failures) credit_address(subjects.address.counter);
}

// The first limit counts this user's failures only. The other limits are refunded by its actual
// decrease, so neither parallel logins nor an insider's own login can cancel failures for other
// names.
void Throttle::refund_failures(const Reservation& reservation, const ThrottleCounter& user,
                               std::uint32_t count) {
  const auto counter_result = sessions_.update_counters(std::array{
      reservation.limits.front().counter.make_change(kFailures, -static_cast<int>(count))});
  const auto* counts = std::get_if<0>(&counter_result);
  if (counts == nullptr) return;
  const int refund = static_cast<int>(counts->front().decrease);
  std::vector changes = {user.make_change(kRefunds, refund)};
  for (const ThrottleLimit& limit : reservation.limits | std::views::drop(1)) {
    changes.push_back(limit.counter.make_change(kFailures, -refund));
  }
  std::ignore = sessions_.update_counters(changes);
}

void Throttle::credit_address(const ThrottleCounter& address) {
  const auto counter_result =
      sessions_.update_counters(std::array{address.make_change(kSuccesses, 1)});
  const auto* counts = std::get_if<0>(&counter_result);
  if (counts != nullptr && counts->front().count % kUsersPerRefund == 0) {
    std::ignore = sessions_.update_counters(std::array{address.make_change(kFailures, -1)});
  }
}

std::string Throttle::add_password_entry(std::string_view cookie, std::string_view user,
                                         std::string_view password_fingerprint) const {
  return add_device_entry(keys_, cookie, make_username_key(user), password_fingerprint);
}

std::string Throttle::add_provider_entry(std::string_view cookie) const {
  return add_device_entry(keys_, cookie, kProviderOwner, {});
}

}  // namespace sessiongate
