// mod_sessiongate sends each request to the gate for authorization, and enforces the gate's
// decision.

#include <exception>

#include "apache/apache_api.h"
#include "apache/cache_filter.h"
#include "apache/guard.h"
#include "apache/pages.h"
#include "apache/settings.h"
#include "apache/start_filter.h"

namespace sessiongate::apache {
namespace {

// An exception must not unwind through Apache's C frames.
template <int (*Hook)(request_rec*)>
int catch_exceptions(request_rec* r) noexcept {
  try {
    return Hook(r);
  } catch (const std::exception& error) {
    ap_log_rerror(APLOG_MARK, APLOG_ERR, 0, r, "%s", error.what());
    return HTTP_INTERNAL_SERVER_ERROR;
  }
}

void register_hooks(apr_pool_t* /*pool*/) {
  constexpr int kBeforeAll = APR_HOOK_REALLY_FIRST - 1;
  ap_hook_translate_name(catch_exceptions<claim_page>, nullptr, nullptr, kBeforeAll);
  ap_hook_map_to_storage(catch_exceptions<skip_storage_for_page>, nullptr, nullptr, kBeforeAll);
  ap_hook_post_perdir_config(catch_exceptions<authorize_location>, nullptr, nullptr,
                             APR_HOOK_MIDDLE);
  ap_hook_check_access_ex(catch_exceptions<allow_anonymous_page_access>, nullptr, nullptr,
                          APR_HOOK_REALLY_LAST, AP_AUTH_INTERNAL_PER_CONF);
  ap_hook_check_authn(catch_exceptions<authenticate_user>, nullptr, nullptr, APR_HOOK_FIRST,
                      AP_AUTH_INTERNAL_PER_CONF);
  ap_hook_handler(catch_exceptions<serve_page>, nullptr, nullptr, kBeforeAll - 1);
  ap_hook_handler(catch_exceptions<authorize_handler>, nullptr, nullptr, kBeforeAll);

  register_start_filter();
  ap_hook_insert_filter(insert_start_filter, nullptr, nullptr, kBeforeAll);
  ap_hook_insert_error_filter(insert_start_filter, nullptr, nullptr, kBeforeAll);

  register_cache_filter();
  ap_hook_insert_filter(insert_cache_filter, nullptr, nullptr, APR_HOOK_MIDDLE);
  ap_hook_insert_error_filter(insert_cache_filter, nullptr, nullptr, APR_HOOK_MIDDLE);
}

}  // namespace
}  // namespace sessiongate::apache

module_struct sessiongate_module = {
    STANDARD20_MODULE_STUFF,
    sessiongate::apache::create_location_settings,
    sessiongate::apache::merge_location_settings,
    sessiongate::apache::create_server_settings,
    sessiongate::apache::merge_server_settings,
    sessiongate::apache::kDirectives,
    sessiongate::apache::register_hooks,
    AP_MODULE_FLAG_NONE,
};
