#include "module/server/dispatcher.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/http/request_normalization.h"
#include "module/portal/router.h"

namespace sessiongate {

void Dispatcher::handle_request(ServerRequest& server_request) {
  if (!runtime_) runtime_ = get_runtime_();
  AuthzRequest authz{.server_request = &server_request};
  std::string_view check_mode;
  for (const char* const* param = server_request.get_params(); *param != nullptr; ++param) {
    std::string_view value = *param;
    const std::string_view name = take_until(value, '=');
    if (name == "SG_APP") {
      authz.app_name = value;
    } else if (name == "SG_CHECK") {
      check_mode = value;
    } else if (name == "SG_SECRET") {
      authz.web_server_secret = value;
    } else if (const auto* variable = std::ranges::find(kOverrideVariables, name);
               variable != kOverrideVariables.end()) {
      authz.override_headers.at(variable - kOverrideVariables.begin()) = value;
    } else {
      set_cgi_variable(authz.request, name, value);
    }
  }
  if (server_request.is_authorizer()) {
    authz.frontend = check_mode == "module" ? Frontend::kApacheModule : Frontend::kStockApache;
  } else if (check_mode.empty()) {
    serve_page(runtime_, pools_, server_request, authz.request);
    return;
  }
  authz_service_.start_authorization(runtime_, authz);
}

void Dispatcher::finish_iteration() {
  authz_service_.flush_lookups();
  runtime_.reset();
}

}  // namespace sessiongate
