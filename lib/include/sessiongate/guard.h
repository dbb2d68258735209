#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "sessiongate/export.h"
#include "sessiongate/http.h"
#include "sessiongate/session.h"
#include "sessiongate/store.h"

namespace sessiongate {

// Who may use a handler. An entry is a user, "@group", or "*" for anyone who is logged in.
struct AccessRule {
  std::vector<std::string> allow;
  std::vector<std::string> deny = {};  // Takes precedence over `allow`.
  bool second_factor = false;          // Allows only logins with a second factor.
};

// Redirect targets for a browser, which get the requested URL in the query field `next`. Each is a
// path on the request's host; an empty one selects the gate's own page.
struct GuardPages {
  std::string login = {};
  std::string second_factor = {};
};

// The request is allowed, with no identity.
struct Anonymous {};

// The request must not reach the handler.
struct Denial {
  // Send it unchanged: a redirect to the login page for a browser without a session, 401 for any
  // other client, 403 for a user who is not allowed, and 503 if the store is unavailable.
  Response response;
  std::string reason;  // The reason code for logs, such as "not_allowed". Contains no secret.
};

// Authorizes requests by their session cookie, with the same logic as the gate. API tokens work
// only for apps behind the gate. Immutable, cheap to copy, and as thread-safe and fork-safe as its
// Store.
class SESSIONGATE_EXPORT Guard {
 public:
  // Reads the rules of [app.NAME] from the current contents of the config file that `store` was
  // opened from. Throws ConfigError.
  [[nodiscard]] static Guard for_app(const Store& store, const std::string& app,
                                     const GuardPages& pages = {});

  // Throws ConfigError for a rule that allows nobody or has a malformed entry.
  Guard(const Store& store, const AccessRule& rule, const GuardPages& pages = {});

  // There is no moved-from state: a Guard is always usable.
  Guard(const Guard&) = default;
  Guard& operator=(const Guard&) = default;

  // Allows only a logged-in, authorized user, even if the app is public.
  [[nodiscard]] std::variant<Session, Denial> check(const Request& request) const;

  // For a handler that also serves anonymous clients: applies the app's `public` and `preflight`.
  [[nodiscard]] std::variant<Session, Anonymous, Denial> check_public(const Request& request) const;

 private:
  struct Impl;
  explicit Guard(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

}  // namespace sessiongate
