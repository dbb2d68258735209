#include "module/portal/templates/responses.h"

#include <nlohmann/json.hpp>

namespace sessiongate {
namespace {

// nginx/server.conf repeats this. It has no form-action, because browsers apply that to every
// redirect after a login, the app's own included.
constexpr const char* kContentSecurityPolicy =
    "default-src 'none'; style-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "frame-ancestors 'none'";

}  // namespace

Response make_gate_response(int status, std::string content_type, std::string body) {
  return {.status = status,
          .headers = {{"Content-Type", std::move(content_type)},
                      {"Cache-Control", "no-store"},
                      {"Content-Security-Policy", kContentSecurityPolicy},
                      {"X-Content-Type-Options", "nosniff"},
                      // With no-referrer, browsers would submit the gate's forms with "Origin:
                      // null". The layout repeats it, to override a header that the web server
                      // adds.
                      {"Referrer-Policy", "same-origin"}},
          .body = std::move(body)};
}

Response make_html_response(int status, std::string page) {
  return make_gate_response(status, "text/html; charset=utf-8", std::move(page));
}

Response make_redirect_response(int status, std::string location) {
  Response response = make_gate_response(status, "text/plain; charset=utf-8", "Redirecting.\n");
  response.headers.emplace_back("Location", std::move(location));
  return response;
}

Response make_message_page(const TemplateRenderer& renderer, int status, std::string_view key,
                           Fields fields) {
  fields["heading"] = renderer.get_message(std::string(key) + "_title");
  fields["text"] = renderer.get_message(key);
  return make_html_response(status, renderer.render("message", fields));
}

Response make_json_response(int status, const Fields& fields,
                            const std::map<std::string, std::vector<std::string>>& lists) {
  nlohmann::json object = fields;
  for (const auto& [name, list] : lists) object[name] = list;
  return make_gate_response(status, "application/json", object.dump() + '\n');
}

}  // namespace sessiongate
