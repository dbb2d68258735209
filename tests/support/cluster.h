#pragma once

#include <deque>
#include <string>
#include <vector>

#include "tests/support/memcached.h"

namespace sessiongate::test {

// Several memcached nodes.
class Cluster {
 public:
  explicit Cluster(std::size_t size) : nodes_(size) {}

  Memcached& operator[](std::size_t index) { return nodes_.at(index); }
  [[nodiscard]] auto begin() { return nodes_.begin(); }
  [[nodiscard]] auto end() { return nodes_.end(); }

  [[nodiscard]] std::vector<std::string> get_addresses() const {
    std::vector<std::string> all;
    all.reserve(nodes_.size());
    for (const Memcached& node : nodes_) all.push_back(node.get_address());
    return all;
  }

 private:
  std::deque<Memcached> nodes_;
};

}  // namespace sessiongate::test
