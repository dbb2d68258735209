#include <fmt/core.h>

#include <ctime>

#include "lib/base/text.h"
#include "module/observability/metrics.h"
#include "module/portal/pages.h"
#include "module/registry/doctor_proof.h"
#include "module/registry/instance_info.h"

namespace sessiongate {
namespace {

Response make_form_response(std::string body) {
  return make_gate_response(200, "application/x-www-form-urlencoded", std::move(body));
}

}  // namespace

Response report_to_doctor(RequestContext& context) {
  static DoctorChallenges challenges;  // Process-wide, so that they survive a reload.
  const Runtime& runtime = context.runtime;
  const Form& form = context.get_form();
  const std::optional<Url> origin = Url::parse(form["origin"]);
  const std::string expected_proof =
      compute_doctor_proof(runtime.keys, form["origin"], form["challenge"], form["nonce"]);
  if (!origin || !equals_constant_time(form["proof"], expected_proof)) {
    return context.reject_request(404, "not_found");
  }
  if (!origin->matches_host(context.request.host)) {
    return make_form_response("wrong_host=1&host=" + percent_encode(context.request.host));
  }
  if (!challenges.redeem_challenge(form["challenge"], form["nonce"])) {
    return make_form_response("challenge=" + challenges.get_challenge());
  }
  const metrics::Totals totals = metrics::get_totals();
  return make_form_response(
      fmt::format("{}&time={}&connections={}&checks={}&address={}",
                  InstanceInfo::describe_this_process(runtime.config.store, runtime.keys).encode(),
                  std::time(nullptr), totals.connections, totals.checks,
                  percent_encode(context.request.address)));
}

}  // namespace sessiongate
