#include "module/portal/account/account.h"

#include <algorithm>

#include "module/authn/api_token/token_repository.h"
#include "module/clients/source_error.h"
#include "module/portal/login/login_attempts.h"
#include "module/portal/templates/display_text.h"

namespace sessiongate {
namespace {

// Bounds the page size, because a response is written to the socket in a single write.
constexpr std::size_t kMaxSessionsShown = 50;

TokenRepository get_token_repository(const RequestContext& context) {
  return {context.runtime.directory.get_database(), context.runtime.keys};
}

std::vector<Fields> make_session_rows(std::vector<Session> sessions, const Session& current) {
  std::ranges::stable_sort(sessions, std::greater(), [id = current.id()](const Session& session) {
    return std::pair(session.id() == id, session.last_seen());
  });
  std::vector<Fields> rows;
  for (const Session& session : sessions) {
    if (rows.size() == kMaxSessionsShown) break;
    rows.push_back({{"id", session.id()},
                    {"current", session.id() == current.id() ? "yes" : ""},
                    {"browser", describe_browser(session.browser())},
                    {"address", std::string(session.address())},
                    {"last_seen", format_display_time(session.last_seen())},
                    {"remembered", session.remembered() ? "yes" : ""}});
  }
  return rows;
}

std::vector<Fields> make_token_rows(const std::vector<TokenRecord>& tokens) {
  std::vector<Fields> rows;
  for (const TokenRecord& token : tokens) {
    if (token.expires && *token.expires <= get_current_stored_time()) continue;
    rows.push_back({{"id", token.id},
                    {"label", token.label},
                    {"app", token.app},
                    {"created", format_display_date(token.created)},
                    {"expires", token.expires ? format_display_date(*token.expires) : ""}});
  }
  return rows;
}

void add_credentials(const RequestContext& context, const Session& session, Fields& fields,
                     Lists& lists) {
  const Identity user = session.identity();
  const SecondFactorStatus factor = get_totp_service(context).get_status(user);
  lists["tokens"] = make_token_rows(get_token_repository(context).list_by_user(user));
  const bool offers_tokens = !list_token_apps(context, session).empty();
  fields.insert({{"credentials", "yes"},
                 {"own_password", UserDirectory::can_change_password(user) ? "yes" : ""},
                 {"enrolled", factor.enrolled ? "yes" : ""},
                 {"codes_left", std::to_string(factor.recovery_code_count)},
                 {"offers_tokens", offers_tokens ? "yes" : ""},
                 {"shows_tokens", offers_tokens || !lists["tokens"].empty() ? "yes" : ""}});
}

// The session or token may have expired, or been replaced, since the page was shown.
Response report_not_found() {
  return make_redirect_response(303, std::string(kAccountPage) + "?not_found=1");
}

Response revoke_own_session(RequestContext& context, const Session& session, std::string_view id) {
  const auto listed = context.runtime.sessions.list_user_sessions(session.user());
  if (const auto* outage = std::get_if<Unavailable>(&listed)) {
    record_change(context, session, "revocation", {}, audit::kFailed);
    return context.reject_request(*outage);
  }
  const auto& owned = std::get<std::vector<Session>>(listed);
  const auto target = std::ranges::find(owned, id, &Session::id);
  if (target == owned.end()) return report_not_found();
  const RevocationResult revocation = context.runtime.sessions.revoke_session(*target);
  record_change(context, session, "revocation", {{"session", id}}, revocation);
  return report_revocation(context, revocation, "session_ended");
}

Response revoke_all_own_sessions(RequestContext& context, const Session& session) {
  SessionStore& sessions = context.runtime.sessions;
  const RevocationResult revocation = sessions.revoke_all_for_user(session.user());
  record_change(context, session, "revocation", {{"session", "all"}}, revocation);
  context.add_cookie_header(
      sessions.make_logout_cookie(context.request.host, context.request.cookie, revocation));
  context.delay_response(revocation.effective_after);
  if (!revocation.unconfirmed) return make_redirect_response(303, "/_gate/logout");
  return context.reject_request(503, "everywhere_unconfirmed", revocation.unconfirmed->reason,
                                {{"account", std::string(kAccountPage)}});
}

Response revoke_token(RequestContext& context, const Session& session, std::string_view id) {
  TokenRepository tokens = get_token_repository(context);
  const auto owned = audit_failure(context, session, "token_revoked", {},
                                   [&] { return tokens.list_by_user(session.identity()); });
  const auto target = std::ranges::find(owned, id, &TokenRecord::id);
  if (target == owned.end()) return report_not_found();
  const audit::Details details{{"token", id}, {"app", target->app}};
  audit_failure(context, session, "token_revoked", details, [&] { tokens.revoke(*target); });
  const RevocationResult revocation = context.runtime.sessions.invalidate_user(session.user());
  record_change(context, session, "token_revoked", details, revocation);
  return report_revocation(context, revocation, "token_revoked");
}

}  // namespace

Response show_account(RequestContext& context, const Session& session) {
  const auto listed = context.runtime.sessions.list_user_sessions(session.user());
  if (const auto* outage = std::get_if<Unavailable>(&listed))
    return context.reject_request(*outage);
  const auto& sessions = std::get<std::vector<Session>>(listed);
  Lists lists = {{"sessions", make_session_rows(sessions, session)}};
  const std::size_t hidden_count = sessions.size() - lists["sessions"].size();
  Fields fields = {
      {"wide", "yes"},
      {"notice", context.renderer.get_message("done_" + std::string(context.get_field("done")))},
      {"user", std::string(session.user())},
      {"name", std::string(session.name())},
      {"more_sessions", hidden_count > 0 ? std::to_string(hidden_count) : ""}};
  if (!context.get_field("not_found").empty())
    fields["error"] = context.renderer.get_message("target_not_found");
  try {
    add_credentials(context, session, fields, lists);
  } catch (const SourceDown& outage) {
    // Revoking sessions does not need the database, so the page is still rendered.
    context.log_rejection(503, "unavailable", outage.what());
    fields["error"] = context.renderer.get_message("account_incomplete");
  }
  return make_html_response(200, context.renderer.render("account", fields, lists));
}

// These actions only remove access, so they do not require recent authentication.
Response handle_account_post(RequestContext& context, const Session& session) {
  const Form& form = context.get_form();
  if (!form["user"].empty() && form["user"] != session.user()) {
    return reject_stale_form(context, 409);
  }
  if (!form["end"].empty()) return revoke_own_session(context, session, form["end"]);
  if (!form["revoke"].empty()) return revoke_token(context, session, form["revoke"]);
  if (!form["everywhere"].empty()) return revoke_all_own_sessions(context, session);
  return make_redirect_response(303, std::string(kAccountPage));
}

}  // namespace sessiongate
