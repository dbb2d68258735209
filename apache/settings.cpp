#include "apache/settings.h"

#include <sys/un.h>

#include <algorithm>
#include <array>

#include "apache/client/header_name.h"

namespace sessiongate::apache {
namespace {

ServerSettings& get_mutable_settings(const server_rec* server) {
  return *static_cast<ServerSettings*>(
      ap_get_module_config(server->module_config, &sessiongate_module));
}

const char* set_socket(cmd_parms* command, void* /*location*/, const char* path) {
  const char* absolute = ap_server_root_relative(command->pool, path);
  if (absolute == nullptr || to_string_view(absolute).size() >= sizeof(sockaddr_un::sun_path) ||
      to_string_view(path).starts_with("unix:")) {
    return "SessionGateSocket takes the path of the gate's socket, without \"unix:\", in at most "
           "107 bytes";
  }
  get_mutable_settings(command->server).gate = make_in_pool<GateClient>(command->pool, absolute);
  return nullptr;
}

const char* set_secret(cmd_parms* command, void* /*location*/, const char* secret) {
  get_mutable_settings(command->server).secret = secret;
  return nullptr;
}

const char* set_pages(cmd_parms* command, void* /*location*/, int on) {
  get_mutable_settings(command->server).serves_pages = on != 0;
  return nullptr;
}

const char* set_reuse(cmd_parms* command, void* /*location*/, int on) {
  get_mutable_settings(command->server).caches_decisions = on != 0;
  return nullptr;
}

const char* set_app(cmd_parms* command, void* location, const char* app) {
  static_cast<LocationSettings*>(location)->app = app;
  // Reject <Limit>: Apache would ignore it and protect every method, contrary to the config.
  return ap_check_cmd_context(command, NOT_IN_LIMIT);
}

const char* add_header(cmd_parms* command, void* location, const char* name, const char* field) {
  constexpr auto kFields = std::to_array<std::string_view>(
      {"SG_USER", "SG_GROUPS", "SG_NAME", "SG_EMAIL", "SG_ASSERTION"});
  if (!is_header_name(name) ||
      (std::ranges::count(kFields, field) == 0 && !to_string_view(field).starts_with("SG_ATTR_"))) {
    return "SessionGateHeader takes a header's name, then SG_USER, SG_GROUPS, SG_NAME, SG_EMAIL, "
           "SG_ASSERTION, or SG_ATTR_ and an attribute's name";
  }
  const IdentityHeader*& headers = static_cast<LocationSettings*>(location)->extra_headers;
  headers = make_in_pool<IdentityHeader>(command->pool, name, field, headers);
  return nullptr;
}

// For C++, Apache declares every directive's function with one type.
template <typename Function>
cmd_func as_directive(Function* function) noexcept {
  return reinterpret_cast<cmd_func>(reinterpret_cast<void (*)()>(function));
}

const IdentityHeader* concatenate_headers(apr_pool_t* pool, const IdentityHeader* first,
                                          const IdentityHeader* second) {
  if (second == nullptr) return first;
  const IdentityHeader* head = second;
  for (const IdentityHeader** link = &head; first != nullptr; first = first->next) {
    auto* copy = make_in_pool<IdentityHeader>(pool, first->name, first->field, second);
    *link = copy;
    link = &copy->next;
  }
  return head;
}

}  // namespace

const ServerSettings& get_server_settings(const request_rec* r) {
  return get_mutable_settings(r->server);
}

const LocationSettings& get_location_settings(const request_rec* r) {
  return *static_cast<const LocationSettings*>(
      ap_get_module_config(r->per_dir_config, &sessiongate_module));
}

void* create_server_settings(apr_pool_t* pool, server_rec* /*server*/) {
  return make_in_pool<ServerSettings>(pool);
}

void* merge_server_settings(apr_pool_t* pool, void* outer, void* inner) {
  const auto& main = *static_cast<const ServerSettings*>(outer);
  auto* merged = make_in_pool<ServerSettings>(pool, *static_cast<const ServerSettings*>(inner));
  if (merged->gate == nullptr) merged->gate = main.gate;
  if (merged->secret == nullptr) merged->secret = main.secret;
  if (!merged->serves_pages) merged->serves_pages = main.serves_pages;
  if (!merged->caches_decisions) merged->caches_decisions = main.caches_decisions;
  return merged;
}

void* create_location_settings(apr_pool_t* pool, char* /*path*/) {
  return make_in_pool<LocationSettings>(pool);
}

void* merge_location_settings(apr_pool_t* pool, void* outer, void* inner) {
  const auto& outer_settings = *static_cast<const LocationSettings*>(outer);
  const auto& inner_settings = *static_cast<const LocationSettings*>(inner);
  return make_in_pool<LocationSettings>(
      pool, inner_settings.app == nullptr ? outer_settings.app : inner_settings.app,
      concatenate_headers(pool, inner_settings.extra_headers, outer_settings.extra_headers));
}

// None may appear in .htaccess, where an app could select another app's rules.
const command_rec kDirectives[] = {
    {"SessionGateSocket", as_directive(set_socket), nullptr, RSRC_CONF, TAKE1,
     "the path of the gate's unix socket"},
    {"SessionGateSecret", as_directive(set_secret), nullptr, RSRC_CONF, TAKE1,
     "the output of `sessiongate key web-server-secret`"},
    {"SessionGatePages", as_directive(set_pages), nullptr, RSRC_CONF, FLAG,
     "whether this host serves the gate's pages under /_gate/"},
    {"SessionGateReuse", as_directive(set_reuse), nullptr, RSRC_CONF, FLAG,
     "whether an allow decision is cached for as long as the gate allows"},
    {"SessionGateApp", as_directive(set_app), nullptr, RSRC_CONF | ACCESS_CONF, TAKE1,
     "the app's name in the gate's configuration"},
    {"SessionGateHeader", as_directive(add_header), nullptr, RSRC_CONF | ACCESS_CONF, TAKE2,
     "a header's name and the field that it carries, such as X-Remote-User SG_USER"},
    {},
};

}  // namespace sessiongate::apache
