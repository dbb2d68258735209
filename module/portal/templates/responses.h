#pragma once

#include <string>
#include <string_view>

#include "module/portal/templates/template_renderer.h"
#include "sessiongate/http.h"

// Builds responses with the security headers that every response of the gate has.
namespace sessiongate {

[[nodiscard]] Response make_gate_response(int status, std::string content_type, std::string body);
[[nodiscard]] Response make_html_response(int status, std::string page);
[[nodiscard]] Response make_redirect_response(int status, std::string location);

// Renders a one-paragraph page from the wording keys `key` and `key`_title.
[[nodiscard]] Response make_message_page(const TemplateRenderer& renderer, int status,
                                         std::string_view key, Fields fields = {});

// The body is a JSON object with `fields` as strings and `lists` as arrays of strings.
[[nodiscard]] Response make_json_response(
    int status, const Fields& fields,
    const std::map<std::string, std::vector<std::string>>& lists = {});

}  // namespace sessiongate
