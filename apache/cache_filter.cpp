#include "apache/cache_filter.h"

#include <algorithm>
#include <array>

#include "apache/request_context.h"

namespace sessiongate::apache {
namespace {

constexpr const char* kPrivateNote = "sessiongate-private";

constexpr auto kSubresourceTypePrefixes = std::to_array<std::string_view>(
    {"image/", "font/", "text/css", "text/javascript", "text/x-javascript",
     "application/javascript", "application/x-javascript", "application/font-",
     "application/x-font-", "application/wasm"});

ap_filter_rec_t* cache_filter = nullptr;

request_rec* find_client_request(request_rec* r) {
  while (request_rec* parent = get_parent_request(r)) r = parent;
  return r;
}

bool is_subresource(const request_rec* r) {
  const char* accept = apr_table_get(r->headers_in, "Accept");
  if (accept != nullptr && ap_strcasestr(accept, "text/html") != nullptr) return false;
  // A 304 may have no Content-Type, and no-store would remove the entry that it revalidates.
  if (r->status == HTTP_NOT_MODIFIED) return true;
  return r->content_type != nullptr &&
         std::ranges::any_of(kSubresourceTypePrefixes, [r](std::string_view prefix) {
           return ap_cstr_casecmpn(r->content_type, prefix.data(), prefix.size()) == 0;
         });
}

// Adds to the app's directives: caches obey the most restrictive one.
apr_status_t add_cache_control(ap_filter_t* filter, apr_bucket_brigade* brigade) noexcept {
  request_rec* r = filter->r;
  if (apr_table_get(find_client_request(r)->notes, kPrivateNote) != nullptr) {
    for (const char* directive : {"private", "no-store"}) {
      const char* current = apr_table_get(r->err_headers_out, "Cache-Control");
      if (ap_find_list_item(r->pool, current, directive) == 0) {
        apr_table_mergen(r->err_headers_out, "Cache-Control", directive);
      }
      if (is_subresource(r)) break;
    }
  }
  ap_remove_output_filter(filter);
  return ap_pass_brigade(filter->next, brigade);
}

}  // namespace

void register_cache_filter() {
  // After mod_headers and mod_expires, so that no directive can replace the result.
  cache_filter = ap_register_output_filter("SESSIONGATE_CACHE", add_cache_control, nullptr,
                                           static_cast<ap_filter_type>(AP_FTYPE_PROTOCOL - 1));
}

void insert_cache_filter(request_rec* r) {
  // In unprotected locations too: the handler may redirect from, or include, a protected one.
  if (r->main == nullptr) ap_add_output_filter_handle(cache_filter, nullptr, r, r->connection);
}

void mark_response_private(request_rec* r) {
  apr_table_setn(find_client_request(r)->notes, kPrivateNote, "1");
}

}  // namespace sessiongate::apache
