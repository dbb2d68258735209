#include "module/base/time_text.h"
#include "module/portal/pages.h"

namespace sessiongate {

Response show_whoami(RequestContext& context) {
  const Lookup lookup = context.lookup_session();
  if (const auto* outage = std::get_if<Unavailable>(&lookup)) {
    return context.reject_with_json(503, "unavailable", outage->reason);
  }
  const auto* session = std::get_if<Session>(&lookup);
  if (session == nullptr) return context.reject_with_json(401, "no_session");
  const Identity identity = session->identity();
  return make_json_response(200,
                            {{"user", identity.user},
                             {"name", identity.name},
                             {"email", identity.email},
                             {"expires", format_iso_time(session->expires())}},
                            {{"groups", identity.groups}});
}

Response show_resume(RequestContext& context) {
  if (std::holds_alternative<Session>(context.lookup_session())) {
    return make_message_page(context.renderer, 200, "resume");
  }
  return context.reject_request(401, "no_session", {},
                                {{"log_in", "/_gate/login?next=/_gate/resume"}});
}

Response show_public_keys(RequestContext& context) {
  return make_gate_response(200, "application/json", context.runtime.assertions.get_public_keys());
}

Response show_stylesheet(RequestContext& context) {
  return make_gate_response(200, context.renderer.get_stylesheet().content_type,
                            context.renderer.get_stylesheet().content);
}

Response show_logo(RequestContext& context) {
  return make_gate_response(200, context.renderer.get_logo().content_type,
                            context.renderer.get_logo().content);
}

}  // namespace sessiongate
