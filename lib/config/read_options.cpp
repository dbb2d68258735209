#include "lib/config/read_options.h"

#include "lib/base/text.h"
#include "lib/http/url.h"
#include "lib/session/environment.h"

namespace sessiongate {
namespace {

void read_limits(const ConfigTable& session, const std::string& prefix, SessionLimits& limits) {
  const std::string idle_key = prefix + "idle_timeout";
  const std::string lifetime_key = prefix + "max_lifetime";
  const auto idle_timeout = session.get_duration(idle_key);
  const auto max_lifetime = session.get_duration(lifetime_key);
  limits.max_lifetime = max_lifetime.value_or(limits.max_lifetime);
  limits.idle_timeout = idle_timeout.value_or(std::min(limits.idle_timeout, limits.max_lifetime));
  if (limits.idle_timeout > limits.max_lifetime) {
    session.add_error(idle_key, '(' + format_duration(limits.idle_timeout) + ") exceeds session." +
                                    lifetime_key + " (" + format_duration(limits.max_lifetime) +
                                    "); lower it or raise the lifetime");
  }
}

void read_store(const ConfigTable& store, Options& options) {
  options.servers = store.get_string_list("servers").value_or(options.servers);
  if (const auto error = validate_servers(options.servers)) store.add_error("servers", *error);
  options.key_namespace = store.get_string("namespace").value_or(options.key_namespace);
  if (!is_plain_name(options.key_namespace)) store.add_error("namespace", kPlainNameRule);
  if (const auto timeout = store.get_duration("timeout")) options.timeout = *timeout;
  if (const auto count = store.get_integer("cache_sessions", 0, 100'000'000)) {
    options.cache_sessions = static_cast<std::size_t>(*count);
  }
}

void read_cookie(const ConfigTable& cookie, CookieOptions& options) {
  options.secure = cookie.get_bool("secure").value_or(options.secure);
  options.domain = to_lower_case(cookie.get_string("domain").value_or(""));
  if (options.domain.starts_with('.')) options.domain.erase(0, 1);
  if (!options.domain.empty() && !is_host_name(options.domain)) {
    cookie.add_error("domain", R"(must be a bare ASCII domain, such as "example.com")");
  }
}

}  // namespace

Options read_options(const ConfigTable& root) {
  Options options;
  options.key_file = root.resolve_path(root.get_required_string("key_file", "sessiongate.key"));
  read_store(root.get_table("store"), options);
  read_cookie(root.get_table("cookie"), options.cookie);

  const ConfigTable session = root.get_table("session");
  read_limits(session, "", options.limits);
  read_limits(session, "remember_", options.remembered_limits);
  if (const auto count = session.get_integer("max_per_user", 1, 1000)) {
    options.max_sessions_per_user = static_cast<std::size_t>(*count);
  }
  return options;
}

}  // namespace sessiongate
