#pragma once

// Apache's headers, which only compile in this order, and C++ helpers for them.
// clang-format off
#include <httpd.h>
#include <http_config.h>
#include <http_core.h>
#include <http_log.h>
#include <http_protocol.h>
#include <http_request.h>
#include <util_filter.h>
#include <apr_strings.h>
// clang-format on

#include <new>
#include <string_view>
#include <type_traits>
#include <utility>

#pragma GCC visibility push(default)
extern "C" {
APLOG_USE_MODULE(sessiongate);
}
#pragma GCC visibility pop

namespace sessiongate::apache {

// Constructs a T in `pool`. It is destroyed with the pool.
template <typename T, typename... Arguments>
T* make_in_pool(apr_pool_t* pool, Arguments&&... arguments) {
  T* object = new (apr_palloc(pool, sizeof(T))) T(std::forward<Arguments>(arguments)...);
  if constexpr (!std::is_trivially_destructible_v<T>) {
    const auto destroy_object = [](void* pointer) -> apr_status_t {
      static_cast<T*>(pointer)->~T();
      return APR_SUCCESS;
    };
    apr_pool_cleanup_register(pool, object, destroy_object, apr_pool_cleanup_null);
  }
  return object;
}

inline char* copy_to_pool(apr_pool_t* pool, std::string_view text) {
  return apr_pstrmemdup(pool, text.empty() ? "" : text.data(), text.size());
}

inline std::string_view to_string_view(const char* text) { return text == nullptr ? "" : text; }

}  // namespace sessiongate::apache
