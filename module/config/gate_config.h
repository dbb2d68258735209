#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "module/accounts/user_directory.h"
#include "module/authn/throttle/throttle.h"
#include "module/config/app.h"
#include "module/config/login_settings.h"
#include "module/observability/audit.h"
#include "module/oidc/oidc_client.h"
#include "module/portal/templates/template_renderer.h"
#include "module/server/fastcgi/listener.h"
#include "sessiongate/options.h"

namespace sessiongate {

// The whole config file.
struct GateConfig {
  std::vector<ListenAddress> listen;
  std::optional<gid_t> socket_group;
  unsigned thread_count = 1;

  Options store;
  std::shared_ptr<UserDirectory> directory;
  oidc::OidcClients providers;
  ThrottleSettings throttle;
  LoginSettings login;
  std::shared_ptr<const TemplateRenderer> renderer;
  audit::Settings audit;
  std::vector<Network> monitoring_networks;  // May read the health pages and the metrics.
  std::map<std::string, App, std::less<>> apps;

  // Throws ConfigError with every validation error in the file and in the key file that it names.
  [[nodiscard]] static GateConfig load(const std::string& path);
};

}  // namespace sessiongate
