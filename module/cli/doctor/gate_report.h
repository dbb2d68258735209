#pragma once

#include <cstdint>
#include <expected>
#include <string>

#include "module/cli/doctor/probe_client.h"
#include "module/registry/instance_info.h"

namespace sessiongate {

// The response of /_gate/doctor to a client that has the key file. Other clients get 404.
struct GateReport {
  struct Error {
    enum Code : std::uint8_t {
      kProofRejected,  // The gate has another key file.
      kWrongHost,      // The gate received `host`, which is not the URL's.
      kGateNotReached  // No request returned to the gate that issued the challenge.
    };
    Code code;
    std::string host = {};
  };

  [[nodiscard]] static std::expected<GateReport, Error> fetch(ProbeClient& client,
                                                              const Keyring& keys);

  InstanceInfo instance;
  std::int64_t connection_count = 0;
  std::int64_t authz_count = 0;
  std::string client_address;  // As the gate saw it.
};

}  // namespace sessiongate
