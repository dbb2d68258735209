#pragma once

#include <cstddef>

#include "lib/crypto/keyring.h"
#include "sessiongate/options.h"

namespace sessiongate {

// Reseals with the current key every record, on every node, that an older key sealed. Nothing else
// in a record changes, and a concurrent write takes precedence. Returns the number of such records,
// so 0 means that the older keys are unused. Throws std::runtime_error if a node cannot be scanned.
[[nodiscard]] std::size_t reseal_records(const Options& options, const Keyring& keys);

}  // namespace sessiongate
