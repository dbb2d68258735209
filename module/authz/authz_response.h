#pragma once

#include <chrono>
#include <string_view>

#include "lib/session/session_store.h"
#include "module/authz/authz_request.h"
#include "module/runtime/runtime.h"

// Functions that complete an authorization request. Each responds to its ServerRequest.
namespace sessiongate {

enum class Credential : std::uint8_t { kCookie, kToken };

// Evaluates the app's policy for the user in `resolved`, and sends the decision.
void complete_authorization(Runtime& runtime, const AuthzRequest& authz,
                            const SessionLookupResult& resolved, Credential credential);

// Sends `response` to the client instead of forwarding the request to the app, and logs `reason`.
void deny_request(const AuthzRequest& authz, std::string_view reason, const Response& response,
                  std::chrono::milliseconds delay = {});

// For a configuration error. `reason` is both the logged code and the key in wording.toml.
void deny_misconfigured(const Runtime& runtime, const AuthzRequest& authz, std::string_view reason,
                        std::string_view remedy);

void deny_unavailable(const AuthzRequest& authz, std::string_view cause);

}  // namespace sessiongate
