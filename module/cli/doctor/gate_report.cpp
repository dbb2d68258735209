#include "module/cli/doctor/gate_report.h"

#include <ctime>

#include "lib/base/text.h"
#include "module/base/encode_form.h"
#include "module/registry/doctor_proof.h"

namespace sessiongate {
namespace {

// Only the gate that issued a challenge accepts its proof, and a load balancer may choose another.
constexpr int kMaxAttempts = 64;

std::string encode_request(const Keyring& keys, const Url& url, const std::string& challenge) {
  const std::string nonce = to_base64(generate_random_bytes(16));
  return encode_form({{"origin", url.get_origin()},
                      {"challenge", challenge},
                      {"nonce", nonce},
                      {"proof", compute_doctor_proof(keys, url.get_origin(), challenge, nonce)}});
}

GateReport decode_report(const Form& form, std::int64_t request_time) {
  GateReport report{.instance = InstanceInfo::decode(form),
                    .connection_count = parse_number_field(form, "connections"),
                    .authz_count = parse_number_field(form, "checks"),
                    .client_address = encode_unsafe_bytes(form["address"])};
  // The gate read its clock at some time between the request and now.
  const std::int64_t remote_time = parse_number_field(form, "time");
  const std::int64_t local_time =
      std::max(request_time, std::min<std::int64_t>(remote_time, std::time(nullptr)));
  report.instance.clock_offset = std::chrono::seconds(remote_time - local_time);
  return report;
}

}  // namespace

std::expected<GateReport, GateReport::Error> GateReport::fetch(ProbeClient& client,
                                                               const Keyring& keys) {
  std::string challenge;
  std::string request = encode_request(keys, client.get_url(), challenge);
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    const std::int64_t request_time = std::time(nullptr);
    const ProbeResponse response = client.send({.target = "/_gate/doctor", .form = request});
    const Form form(response.status == 200 ? response.body : "");
    if (!form["id"].empty()) return decode_report(form, request_time);
    if (!form["wrong_host"].empty()) {
      return std::unexpected(Error{Error::kWrongHost, encode_unsafe_bytes(form["host"])});
    }
    if (form["challenge"].empty()) return std::unexpected(Error{Error::kProofRejected});
    if (challenge.empty()) {
      challenge = form["challenge"];
      request = encode_request(keys, client.get_url(), challenge);
    }
  }
  return std::unexpected(Error{Error::kGateNotReached});
}

}  // namespace sessiongate
