#include "lib/encoding/ids.h"

#include <sodium.h>

#include <algorithm>
#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>

#include "lib/base/text.h"

namespace sessiongate {
namespace {

constexpr std::size_t kFamilySize = 8;

}  // namespace

SessionId generate_session_id() {
  // A new generator for each id: from Boost 1.86 it has state, which a fork would duplicate.
  return boost::uuids::random_generator()();
}

Nonce generate_nonce() {
  Nonce nonce;
  randombytes_buf(nonce.data(), nonce.size());
  return nonce;
}

SessionId get_family_id(SessionId id) {
  std::fill(id.begin() + kFamilySize, id.end(), 0);
  return id;
}

SessionId make_successor_id(const SessionId& predecessor, SessionId new_id) {
  std::copy_n(predecessor.begin(), kFamilySize, new_id.begin());
  return new_id;
}

std::string format_session_id(const SessionId& id) { return boost::uuids::to_string(id); }

std::optional<SessionId> parse_session_id(std::string_view text) {
  SessionId id{};
  if (sodium_hex2bin(id.begin(), SessionId::static_size(), text.data(), text.size(), "-", nullptr,
                     nullptr) != 0 ||
      format_session_id(id) != to_lower_case(text)) {
    return std::nullopt;
  }
  return id;
}

}  // namespace sessiongate
