#pragma once

#include <stdexcept>

namespace sessiongate::oidc {

// The provider responded, but the response does not authenticate a user. what() contains no secret.
class Rejection : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace sessiongate::oidc
