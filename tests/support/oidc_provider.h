#pragma once

#include <memory>
#include <string>

#include "tests/support/browser.h"
#include "tests/support/files.h"
#include "tests/support/network.h"
#include "tests/support/process.h"

namespace sessiongate::test {

// npm's oidc-provider, as tests/oidc_provider/provider.js sets it up. It serves once start() is
// called.
class OidcProvider {
 public:
  static constexpr const char* kClientId = "gate";
  static constexpr const char* kClientSecret = "a secret: +&%";

  explicit OidcProvider(bool tls = false);
  // Prints the log if the test has failed.
  ~OidcProvider();
  OidcProvider(const OidcProvider&) = delete;
  OidcProvider& operator=(const OidcProvider&) = delete;

  // Each start has new keys, and one user: "dee", with the verified address dee@corp.test.
  void start(const std::string& redirect_uri);
  // Makes the next start() use `issuer`, an https:// URL. A client reaches it only through the
  // returned proxy URL, which serves every host name from this process. Requires `tls`.
  [[nodiscard]] std::string imitate_issuer(const std::string& issuer);
  [[nodiscard]] Process& get_process() { return *process_; }

  [[nodiscard]] std::string get_issuer() const;
  [[nodiscard]] std::string get_certificate_path() const { return directory_.get_path("tls.crt"); }

  // Both take JSON, which provider.js describes.
  void set_user(const std::string& claims) const { post_json("/test/user", claims); }
  void set_tampering(const std::string& changes) const { post_json("/test/tamper", changes); }

 private:
  void post_json(const std::string& path, const std::string& json) const;

  bool tls_;
  int port_ = allocate_port();
  CommandLine imitation_arguments_;
  TempDir directory_;
  std::unique_ptr<Process> process_;
};

}  // namespace sessiongate::test
