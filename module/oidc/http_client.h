#pragma once

#include <string>

#include "module/oidc/provider_settings.h"

namespace sessiongate::oidc {

struct HttpRequest {
  std::string url;
  std::string authorization = {};
  std::string form = {};  // If not empty, the body of a POST.
};

struct HttpResponse {
  long status = 0;
  std::string body;
};

// Sends `request` to `provider`. Verifies TLS and follows no redirect. Throws SourceDown if no
// complete response arrives within `provider.timeout`, if the body exceeds 1 MiB, or if the status
// is 429 or 5xx.
[[nodiscard]] HttpResponse send_request(const ProviderSettings& provider,
                                        const HttpRequest& request);

}  // namespace sessiongate::oidc
