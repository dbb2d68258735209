#pragma once

#include <optional>
#include <string>

#include "tests/support/files.h"
#include "tests/support/network.h"
#include "tests/support/process.h"

namespace sessiongate::test {

// A real OpenLDAP, running from construction on, with the suffix "o=test". Only "cn=gate,o=test",
// whose password is kSecret, may search it. Like Active Directory, it reports success for a bind
// with an empty password. It listens on 127.0.0.1 and 127.0.0.2, with a certificate for the first.
class Slapd {
 public:
  static constexpr const char* kSecret = "the gate's secret";

  // `entries` is LDIF. `database_config` is appended to the database section of slapd.conf; its
  // access directives can let other DNs search.
  explicit Slapd(const std::string& entries, const std::string& database_config = {});

  [[nodiscard]] std::string get_url(const std::string& host = "127.0.0.1") const;
  [[nodiscard]] std::string get_ldaps_url(const std::string& host = "127.0.0.1") const;
  [[nodiscard]] const std::string& get_certificate_path() const { return certificate_path_; }

  void modify(const std::string& ldif) const;

  void start();
  void stop();
  // While paused, it accepts connections and never responds.
  void pause() { process_.value().pause(); }
  void resume() { process_.value().resume(); }

 private:
  TempDir directory_;
  std::string certificate_path_;
  int port_ = allocate_port();
  int ldaps_port_ = allocate_port();
  std::optional<Process> process_;
};

}  // namespace sessiongate::test
