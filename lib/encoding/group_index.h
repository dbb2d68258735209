#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <vector>

namespace sessiongate {

// Answers membership queries about a long list of groups in logarithmic time.
class GroupIndex {
 public:
  // A list up to this size is scanned instead, which spares most sessions the index's memory.
  static constexpr std::size_t kMaxScannedBytes = 1024;

  using Digest = std::array<unsigned char, 16>;

  // Both lists are comma-separated. `groups` must outlive the index.
  GroupIndex(std::string_view groups, std::string_view deny_only_groups);

  // Whether `groups` has exactly `name`.
  [[nodiscard]] bool contains(std::string_view name) const;

  // Whether either list has a name whose fold_name() is `folded_name`. Compares hashes, so a false
  // positive is possible: use it only to deny.
  [[nodiscard]] bool contains_folded(std::string_view folded_name) const;

  // A collision-resistant hash of `groups`.
  [[nodiscard]] const Digest& get_digest() const { return digest_; }

 private:
  std::vector<std::string_view> sorted_names_;
  std::vector<std::size_t> sorted_folded_hashes_;
  Digest digest_{};
};

}  // namespace sessiongate
