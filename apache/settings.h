#pragma once

#include <optional>

#include "apache/apache_api.h"
#include "apache/client/gate_client.h"

// The module's directives. All settings are allocated in Apache's pools.
namespace sessiongate::apache {

struct ServerSettings {
  GateClient* gate = nullptr;
  const char* secret = nullptr;  // Authenticates this web server to the gate.
  std::optional<bool> serves_pages;
  std::optional<bool> caches_decisions;
};

// A request header that passes one identity field to the app.
struct IdentityHeader {
  const char* name;
  const char* field;                     // Such as SG_USER.
  const IdentityHeader* next = nullptr;  // An earlier directive, or one of an outer section.
};

struct LocationSettings {
  const char* app = nullptr;  // Null in an unprotected location.
  const IdentityHeader* extra_headers = nullptr;
};

[[nodiscard]] const ServerSettings& get_server_settings(const request_rec* r);
[[nodiscard]] const LocationSettings& get_location_settings(const request_rec* r);

void* create_server_settings(apr_pool_t* pool, server_rec* server);
void* merge_server_settings(apr_pool_t* pool, void* outer, void* inner);
void* create_location_settings(apr_pool_t* pool, char* path);
void* merge_location_settings(apr_pool_t* pool, void* outer, void* inner);

extern const command_rec kDirectives[];

}  // namespace sessiongate::apache
