#include "tests/store/installation.h"

#include <stdexcept>

#include "lib/encoding/key_names.h"
#include "lib/encoding/session_record.h"
#include "lib/http/cookie.h"

namespace sessiongate::test {

void OffsetClock::sleep(Duration duration) {
  Duration before = offset_;
  while (!offset_.compare_exchange_weak(before, before + duration)) {
  }
}

StoreFixture::StoreFixture(std::size_t node_count) : nodes(node_count) {
  options.key_file = temp_directory.write("sessiongate.key", Keyring::generate_file(), 0600);
  options.servers = nodes.get_addresses();
  options.timeout = std::chrono::seconds(10);
  options.cache_sessions = 0;
}

std::unique_ptr<SessionStore> StoreFixture::open_store(SessionStore::MaintenanceMode maintenance) {
  Environment environment = Environment::make_production(options);
  environment.clock = &clock;
  return std::make_unique<SessionStore>(options, maintenance, std::move(environment));
}

std::string StoreFixture::get_session_key(const Session& session) const {
  return KeyNames(options.key_namespace, Keyring::load(options.key_file))
      .make_key(RecordKind::kSession, session.state().id);
}

std::string StoreFixture::get_index_key(const std::string& user) const {
  const Keyring keys = Keyring::load(options.key_file);
  return KeyNames(options.key_namespace, keys)
      .make_key(RecordKind::kUserIndex, compute_user_hash(keys, user));
}

std::uint64_t StoreFixture::sum_statistic(std::string_view statistic) {
  std::uint64_t sum = 0;
  for (const Memcached& node : nodes) sum += node.get_statistic(statistic);
  return sum;
}

Login log_in(SessionStore& store, const Identity& identity, const LoginDetails& details) {
  const auto result = store.create_session(identity, details);
  if (const auto* outage = std::get_if<Unavailable>(&result)) {
    throw std::runtime_error(outage->reason);
  }
  const auto& created = std::get<CreatedSession>(result);
  return {created.session,
          std::string(get_cookie_name(store.get_options().cookie)) + "=" + created.cookie_value};
}

std::string describe_lookup(const SessionLookupResult& checked) {
  if (const auto* session = std::get_if<Session>(&checked.lookup)) {
    return std::string(session->user());
  }
  return std::holds_alternative<NoSession>(checked.lookup) ? "no session" : "unavailable";
}

std::string lookup_cookie(SessionStore& store, const std::string& cookie, Activity activity) {
  return describe_lookup(store.resolve_session({.cookie_header = cookie, .activity = activity}));
}

std::vector<std::string> list_session_ids(SessionStore& store, const std::string& user) {
  const auto sessions = std::get<std::vector<Session>>(store.list_user_sessions(user));
  std::vector<std::string> ids;
  ids.reserve(sessions.size());
  for (const Session& session : sessions) ids.push_back(session.id());
  return ids;
}

bool has_key(const Memcached& node, const std::string& key) {
  return node.send_command("mg " + key) != "EN\r\n";
}

}  // namespace sessiongate::test
