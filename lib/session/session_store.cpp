#include "lib/session/session_store.h"

#include <mutex>
#include <ranges>

#include "lib/base/per_process.h"
#include "lib/replication/repair/repair.h"
#include "lib/replication/repair/revoke_all.h"
#include "lib/replication/repair/status.h"
#include "lib/session/cache/invalidation_log.h"
#include "lib/session/environment.h"
#include "lib/session/identity.h"
#include "lib/session/protocol/counters.h"
#include "lib/session/protocol/creation.h"
#include "lib/session/protocol/data_replicas.h"
#include "lib/session/protocol/revocation.h"
#include "lib/session/session_resolver.h"

namespace sessiongate {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr milliseconds kRenewalInterval = kLeaseDuration / 4;
constexpr milliseconds kInlineRenewalInterval = kLeaseDuration / 2;
constexpr Duration kLeaseIdleTimeout = seconds(1);
constexpr milliseconds kProbeInterval{250};
constexpr Duration kHealthyResolveInterval = seconds(30);
constexpr Duration kFailedResolveInterval = seconds(5);
constexpr int kResolveBackoffFactor = 50;
constexpr std::string_view kRetryCookiePrefix = "logout.";

// State that a forked child cannot share with its parent.
struct ProcessState {
  ProcessState(const Options& options, const Environment& environment,
               const SessionTokenCodec& codec)
      : cluster(options, environment.keys, *environment.clock, environment.nodes),
        log_reader(lease),
        resolver(cluster, codec, lease) {}

  Cluster cluster;
  Lease lease;
  InvalidationLogReader log_reader;
  SessionResolver resolver;
  std::atomic<Uptime> renew_lease_until = Uptime::zero();
  std::mutex resolve_mutex;
  Uptime next_resolve_time{0};
  std::atomic<bool> has_repaired = false;
};

}  // namespace

struct SessionStore::Impl {
  Impl(Options given_options, MaintenanceMode given_maintenance_mode, Environment given_environment)
      : options(std::move(given_options)),
        maintenance_mode(given_maintenance_mode),
        environment(std::move(given_environment)),
        codec(environment.keys),
        process([this] { return std::make_unique<ProcessState>(options, environment, codec); }) {}

  Operation start_quorum_operation() {
    return {prepare_cluster(), process.get().cluster.get_quorum()};
  }
  Operation start_majority_operation() {
    return {prepare_cluster(), process.get().cluster.get_majority()};
  }

  Cluster& prepare_cluster() {
    ProcessState& state = process.get();
    if (maintenance_mode == MaintenanceMode::kInline) resolve_failed_nodes(state);
    return state.cluster;
  }

  // Without a maintenance thread a call must resolve host names, and the system resolver has no
  // timeout. So only one call resolves at a time, and the backoff grows with the time that it took.
  void resolve_failed_nodes(ProcessState& state) const {
    Cluster& cluster = state.cluster;
    const auto has_failed = [&](std::size_t node) {
      return cluster.get_breaker(node).get_last_failure().has_value();
    };
    const auto nodes = std::views::iota(std::size_t{0}, cluster.get_node_count());
    if (std::ranges::none_of(nodes, has_failed)) return;
    const std::unique_lock lock(state.resolve_mutex, std::try_to_lock);
    const Uptime start = get_uptime();
    if (!lock || start < state.next_resolve_time) return;
    for (const std::size_t node : nodes) {
      if (has_failed(node)) cluster.get_node(node).resolve_address(kFailedResolveInterval);
    }
    state.next_resolve_time = start + (get_uptime() - start) * kResolveBackoffFactor;
  }

  [[nodiscard]] std::vector<SessionHandle> parse_presented_sessions(std::string_view header) const {
    std::vector<SessionHandle> presented;
    while (const std::optional<Cookie> cookie = consume_cookie(header)) {
      if (cookie->name != get_cookie_name(options.cookie)) continue;
      std::string_view value = cookie->value;
      if (value.starts_with(kRetryCookiePrefix)) value.remove_prefix(kRetryCookiePrefix.size());
      if (const auto token = codec.decode(value))
        presented.push_back({token->id, token->user_hash});
    }
    return presented;
  }

  [[nodiscard]] bool must_renew(const ProcessState& state, Uptime now) const {
    return maintenance_mode == MaintenanceMode::kInline && state.resolver.has_cache() &&
           now - state.log_reader.get_last_attempt_time() >= kInlineRenewalInterval;
  }

  [[nodiscard]] Uptime get_uptime() const { return environment.clock->get_uptime(); }
  [[nodiscard]] UserHash hash_user(std::string_view user) const {
    return compute_user_hash(environment.keys, user);
  }
  Lease& get_lease() { return process.get().lease; }

  const Options options;
  const MaintenanceMode maintenance_mode;
  const Environment environment;
  const SessionTokenCodec codec;
  PerProcess<ProcessState> process;
};

SessionStore::SessionStore(const Options& options, MaintenanceMode maintenance_mode)
    : SessionStore(options, maintenance_mode, Environment::make_production(options)) {}

SessionStore::SessionStore(const Options& options, MaintenanceMode maintenance_mode,
                           Environment environment)
    : impl_(std::make_unique<Impl>(options, maintenance_mode, std::move(environment))) {}

SessionStore::~SessionStore() = default;

const Options& SessionStore::get_options() const { return impl_->options; }

std::optional<SessionLookupResult> SessionStore::resolve_from_cache(
    const SessionLookupRequest& request) {
  return impl_->process.get().resolver.resolve_from_cache(request, impl_->get_uptime());
}

SessionLookupResult SessionStore::resolve_session(const SessionLookupRequest& request) {
  ProcessState& state = impl_->process.get();
  const Uptime now = impl_->get_uptime();
  std::optional<SessionLookupResult> cached = state.resolver.resolve_from_cache(request, now);
  if (cached &&
      (!impl_->must_renew(state, now) || !std::holds_alternative<Session>(cached->lookup))) {
    return std::move(*cached);
  }
  return std::move(resolve_session(std::span(&request, 1)).front());
}

std::vector<SessionLookupResult> SessionStore::resolve_session(
    std::span<const SessionLookupRequest> requests) {
  ProcessState& state = impl_->process.get();
  Operation operation = impl_->start_quorum_operation();
  if (impl_->must_renew(state, operation.get_start_uptime()))
    state.log_reader.renew_lease(operation);
  return state.resolver.resolve_sessions(operation, requests);
}

std::variant<CreatedSession, Refused, Unavailable> SessionStore::create_session(
    const Identity& identity, const LoginDetails& details) {
  return replace_session(identity, details, {});
}

std::variant<CreatedSession, Refused, Unavailable> SessionStore::replace_session(
    const Identity& identity, const LoginDetails& details, const ReplacementOptions& replaced) {
  if (std::optional<std::string> error = validate_identity(identity)) {
    return Refused{std::move(*error)};
  }
  return std::visit(
      [](auto outcome) -> std::variant<CreatedSession, Refused, Unavailable> { return outcome; },
      start_session(impl_->prepare_cluster(), impl_->get_lease(), impl_->codec,
                    {.id = impl_->environment.generate_id(),
                     .profile = Profile(identity, details),
                     .replaces = impl_->parse_presented_sessions(replaced.cookie_header),
                     .predecessor =
                         replaced.predecessor != nullptr ? &replaced.predecessor->state() : nullptr,
                     .confirm = replaced.confirm}));
}

RevocationResult SessionStore::revoke_presented_sessions(std::string_view cookie_header) {
  const std::vector<SessionHandle> presented = impl_->parse_presented_sessions(cookie_header);
  if (presented.empty()) return {};
  Operation operation = impl_->start_majority_operation();
  return revoke_sessions(operation, impl_->get_lease(), presented);
}

std::string SessionStore::make_logout_cookie(std::string_view host_header,
                                             std::string_view cookie_header,
                                             const RevocationResult& revocation) const {
  std::string value;
  if (const auto presented = impl_->parse_presented_sessions(cookie_header);
      revocation.unconfirmed && !presented.empty()) {
    // Its secret is new, so it does not match the session's verifier even without the prefix.
    value = std::string(kRetryCookiePrefix) +
            impl_->codec.issue_token(presented.back().id, presented.back().user_hash).cookie_value;
  }
  return format_session_cookie(get_options(), host_header, value, /*remembered=*/true);
}

RevocationResult SessionStore::revoke_session(const Session& session) {
  const SessionState& state = session.state();
  if (state.id.is_nil()) return {};  // A detached session.
  Operation operation = impl_->start_majority_operation();
  return revoke_sessions(operation, impl_->get_lease(),
                         std::array{SessionHandle{state.id, state.user_hash}});
}

RevocationResult SessionStore::revoke_by_id(std::string_view id) {
  const std::optional<SessionId> parsed = parse_session_id(trim(id));
  if (!parsed) return {};
  Operation operation = impl_->start_majority_operation();
  return revoke_session_by_id(operation, impl_->get_lease(), *parsed);
}

RevocationResult SessionStore::revoke_all_for_user(std::string_view user, const Session* excluded) {
  Operation operation = impl_->start_majority_operation();
  return revoke_user_sessions(
      operation, impl_->get_lease(), impl_->hash_user(user),
      excluded != nullptr ? std::optional(excluded->state().id) : std::nullopt);
}

RevocationResult SessionStore::revoke_all_sessions() {
  return revoke_sessions_of_all_users(impl_->prepare_cluster(), impl_->get_lease());
}

OrUnavailable<std::vector<Session>> SessionStore::list_user_sessions(std::string_view user) {
  Operation operation = impl_->start_quorum_operation();
  return list_sessions(operation, impl_->hash_user(user));
}

DataReadResult SessionStore::read_data(const Session& session) {
  Operation operation = impl_->start_quorum_operation();
  return read_session_data(operation, session.state());
}

DataWriteResult SessionStore::write_data(const Session& session, std::string_view name,
                                         std::optional<std::string_view> value) {
  Operation operation = impl_->start_quorum_operation();
  return write_session_data(operation, session.state(), name, value);
}

std::string_view SessionStore::find_cookie_value(const Session& session,
                                                 std::string_view cookie_header) const {
  const SessionResolver& resolver = impl_->process.get().resolver;
  for (std::string_view value; !(value = resolver.consume_cookie_value(cookie_header)).empty();) {
    if (equals_constant_time(value, as_byte_view(session.state().cookie_value))) return value;
  }
  return {};
}

CacheVersion SessionStore::get_cache_version(std::string_view user) {
  impl_->get_lease().request_renewal();
  return impl_->get_lease().get_version(impl_->hash_user(user));
}

milliseconds SessionStore::get_cache_ttl(const CacheVersion& version) {
  Lease& lease = impl_->get_lease();
  lease.request_renewal();
  return std::chrono::floor<milliseconds>(lease.get_remaining_time(version, impl_->get_uptime()));
}

RevocationResult SessionStore::invalidate_user(std::string_view user) {
  Operation operation = impl_->start_majority_operation();
  const UserHash user_hash = impl_->hash_user(user);
  return publish_invalidation(operation, impl_->get_lease(), std::span(&user_hash, 1));
}

OrUnavailable<std::vector<CounterResult>> SessionStore::update_counters(
    std::span<const CounterChange> changes) {
  Operation operation = impl_->start_quorum_operation();
  return apply_counter_changes(operation, changes);
}

OrUnavailable<bool> SessionStore::claim_once(std::string_view name, seconds period) {
  Operation operation = impl_->start_majority_operation();
  return claim_name(operation, name, period);
}

milliseconds SessionStore::renew_lease() {
  ProcessState& state = impl_->process.get();
  const Uptime start = impl_->get_uptime();
  if (state.lease.consume_renewal_request()) state.renew_lease_until = start + kLeaseIdleTimeout;
  if (start >= state.renew_lease_until.load()) return kRenewalInterval;
  Operation operation = impl_->start_quorum_operation();
  state.log_reader.renew_lease(operation);
  const auto elapsed = std::chrono::floor<milliseconds>(impl_->get_uptime() - start);
  return std::max(kRenewalInterval - elapsed, milliseconds(1));
}

milliseconds SessionStore::check_nodes() {
  Cluster& cluster = impl_->process.get().cluster;
  const PerNodeRecords markers(cluster, cluster.get_marker_key());
  std::vector<ReplicaSet*> probes;
  for (std::size_t node = 0; node < cluster.get_node_count(); ++node) {
    const bool has_failed = cluster.get_breaker(node).get_last_failure().has_value();
    cluster.get_node(node).resolve_address(has_failed ? kFailedResolveInterval
                                                      : kHealthyResolveInterval);
    if (has_failed) probes.push_back(markers.get_records()[node]);
  }
  Operation operation(cluster, 0);
  operation.enable_probing();
  operation.exchange_records(probes);
  return kProbeInterval;
}

std::vector<NodeHealth> SessionStore::get_node_health() {
  Cluster& cluster = impl_->process.get().cluster;
  std::vector<NodeHealth> health;
  for (std::size_t node = 0; node < cluster.get_node_count(); ++node) {
    const std::optional<NodeFailure> failure = cluster.get_breaker(node).get_last_failure();
    health.push_back({.name = cluster.get_node(node).get_name(),
                      .failure = failure ? std::optional(failure->reason) : std::nullopt});
  }
  return health;
}

ClusterStatus SessionStore::fetch_cluster_status() {
  return read_cluster_status(impl_->prepare_cluster());
}

RepairReport SessionStore::repair_replicas(const RepairHooks& hooks) {
  Cluster& cluster = impl_->prepare_cluster();
  RepairClaim claim(cluster);
  claim.acquire();
  return run_repair(cluster, claim, hooks);
}

std::optional<RepairReport> SessionStore::repair_if_due(const RepairHooks& hooks) {
  if (!impl_->process.get().has_repaired.exchange(true)) return repair_replicas(hooks);
  Cluster& cluster = impl_->prepare_cluster();
  RepairClaim claim(cluster);
  if (!claim.acquire_if_due()) return std::nullopt;
  return run_repair(cluster, claim, hooks);
}

}  // namespace sessiongate
