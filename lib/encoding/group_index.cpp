#include "lib/encoding/group_index.h"

#include <sodium.h>

#include <algorithm>

#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "lib/base/user_name.h"

namespace sessiongate {
namespace {

std::size_t hash_name(std::string_view name) { return std::hash<std::string_view>()(name); }

}  // namespace

GroupIndex::GroupIndex(std::string_view groups, std::string_view deny_only_groups) {
  crypto_generichash(digest_.data(), digest_.size(), as_unsigned_bytes(groups), groups.size(),
                     nullptr, 0);
  for (std::string_view rest : {groups, deny_only_groups}) {
    while (!rest.empty()) {
      sorted_folded_hashes_.push_back(hash_name(fold_name(take_until(rest, ','))));
    }
  }
  while (!groups.empty()) sorted_names_.push_back(take_until(groups, ','));
  std::ranges::sort(sorted_names_);
  std::ranges::sort(sorted_folded_hashes_);
}

bool GroupIndex::contains(std::string_view name) const {
  return std::ranges::binary_search(sorted_names_, name);
}

bool GroupIndex::contains_folded(std::string_view folded_name) const {
  return std::ranges::binary_search(sorted_folded_hashes_, hash_name(folded_name));
}

}  // namespace sessiongate
