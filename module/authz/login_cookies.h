#pragma once

#include <optional>
#include <string>

#include "module/authz/authz_request.h"
#include "module/runtime/runtime.h"

namespace sessiongate {

// An app's own login cookies outlive the gate's session, and would authenticate the browser's next
// user as the previous one. The gate cannot delete them, because it does not know their paths. So a
// marker cookie per app records their owner and which of them are stale, and stale cookies are
// removed from requests until the app sets new ones.
struct AppCookies {
  std::string header;                     // The Cookie header for the app.
  std::optional<std::string> new_marker;  // A Set-Cookie value, if the user has changed.
};

[[nodiscard]] AppCookies filter_app_cookies(const Runtime& runtime, const AuthzRequest& authz,
                                            const Session* session);

}  // namespace sessiongate
