#include "lib/base/text.h"
#include "lib/http/message.h"
#include "lib/session/identity.h"
#include "module/accounts/reserved_names.h"
#include "module/accounts/source_names.h"
#include "module/authn/redirect_target.h"
#include "module/portal/pages.h"

namespace sessiongate {
namespace {

Identity parse_asserted_identity(const App& app, const Form& start) {
  Identity identity{.user = std::string(start["user"]),
                    .name = std::string(start["name"]),
                    .email = std::string(start["email"]),
                    .source = std::string(kAppSourcePrefix) + app.name};
  std::vector<std::string> globs;
  for (const std::string& glob : app.start_groups) globs.push_back(encode_group_name(glob));
  // An app's own "admin" group must grant nothing in other apps, but deny rules still match it.
  std::vector<std::string> deny_only_groups;
  for (std::string_view rest = start["groups"]; !rest.empty();) {
    const std::string group(trim(take_until(rest, ',')));
    if (group.empty()) continue;
    if (matches_any_glob(globs, group)) {
      identity.groups.push_back(group);
    } else {
      deny_only_groups.push_back(decode_group_name(group));
    }
  }
  set_deny_only_groups(identity, deny_only_groups);
  return identity;
}

}  // namespace

Response start_app_session(RequestContext& context) {
  Runtime& runtime = context.runtime;
  const auto found = runtime.config.apps.find(context.server_request.get_param("SG_APP"));
  if (found == runtime.config.apps.end()) return context.reject_request(403, "unknown_app");
  const App& app = found->second;
  if (!app.start_secret)
    return context.reject_request(403, "start_refused", "the app has no start_secret");
  // The secret rejects other clients of the gate's socket, and header injection through the app.
  const Form start(context.server_request.get_param("SG_START"));
  if (!equals_constant_time(start["secret"], *app.start_secret)) {
    return context.reject_request(403, "start_refused", "the secret is not the app's start_secret");
  }
  if (get_initiator(context.request) == Initiator::kCrossOrigin)
    return context.reject_request(403, "cross_site");

  const Identity asserted = parse_asserted_identity(app, start);
  const ReservedNames& reserved_names = runtime.directory.get_reserved_names();
  if (const auto conflict = reserved_names.find_conflict_outside(asserted, app.name)) {
    return context.reject_request(403, "start_refused", *conflict);
  }
  const UserLookup resolved_user = runtime.directory.allow_external_user(asserted);
  if (const auto* outage = std::get_if<Unavailable>(&resolved_user))
    return context.reject_request(*outage);
  if (const auto* denied = std::get_if<Denied>(&resolved_user)) {
    return context.reject_request(403, "start_refused", denied->reason);
  }
  return context.complete_login(
      sign_in(runtime, context.request, std::get<Identity>(resolved_user), {}),
      resolve_redirect_target(runtime.config, context.request, start["next"]));
}

}  // namespace sessiongate
