#include "apache/request_context.h"

#include <array>
#include <string>
#include <utility>

#include "apache/settings.h"

namespace sessiongate::apache {
namespace {

template <typename Function>
std::shared_ptr<const GateResponse> call_gate(const request_rec* r, const Function& function) {
  GateClient* gate = get_server_settings(r).gate;
  if (gate == nullptr) {
    ap_log_rerror(APLOG_MARK, APLOG_ERR, 0, r, "SessionGateSocket is not set for this host");
    return nullptr;
  }
  GateResult result = function(*gate);
  if (const auto* failure = std::get_if<GateError>(&result)) {
    ap_log_rerror(APLOG_MARK, APLOG_ERR, 0, r, "no response from the gate at %s: %s",
                  gate->get_socket_path().c_str(), failure->reason.c_str());
    return nullptr;
  }
  return std::get<std::shared_ptr<const GateResponse>>(std::move(result));
}

}  // namespace

RequestState& get_request_state(request_rec* r) {
  void* state = ap_get_module_config(r->request_config, &sessiongate_module);
  if (state == nullptr) {
    state = make_in_pool<RequestState>(r->pool);
    ap_set_module_config(r->request_config, &sessiongate_module, state);
  }
  return *static_cast<RequestState*>(state);
}

RequestContext& RequestContext::get_or_create(request_rec* r) {
  while (get_parent_request(r) != nullptr) r = get_parent_request(r);
  RequestState& state = get_request_state(r);
  if (state.context == nullptr) state.context = make_in_pool<RequestContext>(r->pool, r);
  return *state.context;
}

RequestContext::RequestContext(request_rec* client_request) : client_request_(client_request) {
  for (std::size_t i = 0; i < kParameterSpecs.size(); ++i) {
    const char* header = kParameterSpecs[i].header;
    if (header != nullptr)
      params_[i] = to_string_view(apr_table_get(client_request->headers_in, header));
  }
  params_[kScheme] = to_string_view(ap_http_scheme(client_request));
  params_[kMethod] = to_string_view(client_request->method);
  params_[kUri] = to_string_view(client_request->unparsed_uri);
  params_[kAddress] = to_string_view(client_request->useragent_ip);
  params_[kSecret] = to_string_view(get_server_settings(client_request).secret);
}

const GateResponse* RequestContext::authorize_app(const char* app) {
  for (const AppDecision& decision : decisions_) {
    if (decision.app == app) return decision.response.get();
  }
  AuthzParameters params = params_;
  params[kApp] = app;
  const GateClient::Reuse reuse{
      get_server_settings(client_request_).caches_decisions.value_or(true)};
  decisions_.push_front({params[kApp], call_gate(client_request_, [&](GateClient& gate) {
                           return gate.authorize_request(params, reuse);
                         })});
  return decisions_.front().response.get();
}

std::shared_ptr<const GateResponse> RequestContext::fetch_page(std::string_view body) const {
  const std::string length = std::to_string(body.size());
  const auto extra_parameters = std::to_array<Parameter>(
      {{"CONTENT_TYPE", to_string_view(apr_table_get(client_request_->headers_in, "Content-Type"))},
       {"CONTENT_LENGTH", length}});
  return call_gate(client_request_, [&](GateClient& gate) {
    return gate.fetch_page(params_, extra_parameters, body);
  });
}

std::shared_ptr<const GateResponse> RequestContext::start_session(
    const char* app, std::string_view start_header) const {
  AuthzParameters params = params_;
  params[kApp] = app;
  params[kUri] = "/_gate/start";
  const std::array extra_parameters = {Parameter{"SG_START", start_header}};
  return call_gate(client_request_,
                   [&](GateClient& gate) { return gate.fetch_page(params, extra_parameters, {}); });
}

}  // namespace sessiongate::apache
