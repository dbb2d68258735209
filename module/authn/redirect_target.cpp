#include "module/authn/redirect_target.h"

#include <algorithm>

#include "lib/http/redirect_target.h"

namespace sessiongate {

std::string resolve_redirect_target(const GateConfig& config, const Request& request,
                                    std::string_view next) {
  const auto is_trusted_site = [&](const Url& url) {
    const auto has_same_origin = [&](const Url& site) {
      return site.get_origin() == url.get_origin();
    };
    return std::ranges::any_of(config.login.sites, has_same_origin) ||
           (config.login.portal && has_same_origin(*config.login.portal)) ||
           is_trusted_redirect_url(request, url, config.store.cookie.domain);
  };
  return sanitize_redirect_target(next, is_trusted_site).value_or(config.login.default_page);
}

}  // namespace sessiongate
