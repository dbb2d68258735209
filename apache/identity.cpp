#include "apache/identity.h"

#include <array>
#include <span>
#include <string>

#include "apache/cache_filter.h"
#include "apache/client/header_name.h"
#include "apache/table.h"
#include "lib/base/text.h"

namespace sessiongate::apache {
namespace {

constexpr std::string_view kVariablePrefix = "Variable-";

constexpr auto kStandardHeaders = std::to_array<IdentityHeader>({
    {"Remote-User", "SG_USER"},
    {"Remote-Groups", "SG_GROUPS"},
    {"Remote-Name", "SG_NAME"},
    {"Remote-Email", "SG_EMAIL"},
    {"Remote-Assertion", "SG_ASSERTION"},
});

// The innermost directive comes first.
template <typename Action>
void for_each_header(const LocationSettings& location, const Action& action) {
  for (const auto* header = location.extra_headers; header != nullptr; header = header->next) {
    action(*header);
  }
  for (const IdentityHeader& header : kStandardHeaders) action(header);
}

bool is_identity_header(const LocationSettings& location, std::string_view name) {
  bool found = false;
  for_each_header(location, [&](const IdentityHeader& header) {
    found = found || is_same_header(header.name, name);
  });
  return found;
}

void replace_header(request_rec* r, const char* name, std::string_view value) {
  if (value.empty()) {
    apr_table_unset(r->headers_in, name);
  } else {
    apr_table_setn(r->headers_in, name, copy_to_pool(r->pool, value));
  }
}

// mod_proxy drops every header that Connection names, including the identity headers.
void sanitize_connection_header(request_rec* r, const LocationSettings& location) {
  const char* rest = apr_table_get(r->headers_in, "Connection");
  if (rest == nullptr || ap_cstr_casecmp(rest, "keep-alive") == 0) return;
  std::string kept;
  char* position = nullptr;
  for (char* option = apr_strtok(apr_pstrdup(r->pool, rest), ",; \t\"", &position);
       option != nullptr; option = apr_strtok(nullptr, ",; \t\"", &position)) {
    if (!is_identity_header(location, option) && !is_same_header(option, "Authorization")) {
      kept.append(kept.empty() ? "" : ", ").append(option);
    }
  }
  replace_header(r, "Connection", kept);
}

// Admins copy Authorization into a variable for PHP, possibly before authorization has run.
bool is_stale_variable(std::string_view name, bool authorization_changed) {
  constexpr std::string_view kRedirect = "REDIRECT_";
  while (name.starts_with(kRedirect)) name.remove_prefix(kRedirect.size());
  return name.starts_with("SG_") || name == "REMOTE_USER" || name.starts_with("HTTP_REMOTE_") ||
         (authorization_changed && name == "HTTP_AUTHORIZATION");
}

}  // namespace

void apply_identity(request_rec* r, const LocationSettings& location,
                    const GateResponse& response) {
  const std::string_view authorization = response.get_header("SG-Authorization");
  const bool authorization_changed =
      authorization != to_string_view(apr_table_get(r->headers_in, "Authorization"));
  remove_entries_if(r->subprocess_env, [&](const char* name) {
    return is_stale_variable(name, authorization_changed);
  });
  for (const auto& [name, value] : response.headers) {
    if (name.starts_with(kVariablePrefix)) {
      apr_table_set(r->subprocess_env, &name[kVariablePrefix.size()], value.c_str());
    }
  }
  // mod_cache or a caching proxy would serve one user's page to all, without authorization.
  apr_table_setn(r->subprocess_env, "no-cache", "1");
  if (!response.get_header("Variable-SG_USER").empty()) mark_response_private(r);

  remove_entries_if(r->headers_in,
                    [&](std::string_view name) { return is_identity_header(location, name); });
  sanitize_connection_header(r, location);
  for_each_header(location, [r](const IdentityHeader& header) {
    const char* value = apr_table_get(r->subprocess_env, header.field);
    if (value != nullptr && apr_table_get(r->headers_in, header.name) == nullptr) {
      apr_table_addn(r->headers_in, header.name, value);
    }
  });
  replace_header(r, "Cookie", response.get_header("SG-Cookie"));
  if (authorization_changed) replace_header(r, "Authorization", authorization);
}

char* get_user(request_rec* r, const GateResponse& response) {
  const std::string_view user = response.get_header("Variable-SG_USER");
  return user.empty() ? nullptr : copy_to_pool(r->pool, user);
}

}  // namespace sessiongate::apache
