#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/clock.h"

namespace sessiongate {

struct Write {
  enum class Verb : std::uint8_t { kAdd, kCas, kSet, kDelete };

  Verb verb;
  std::string_view key;
  std::string_view value = {};
  std::chrono::seconds ttl = {};
  std::uint64_t cas = 0;
};

// The writes run in order and have no reply; the reads that follow show their effect.
struct NodeRequest {
  std::vector<Write> writes;
  std::vector<std::string_view> reads;  // Never empty.
};

struct Item {
  std::string value;
  std::uint64_t cas = 0;
};

// One element per read.
using NodeReply = std::vector<std::optional<Item>>;

struct NodeFailure {
  std::string reason;
  bool timed_out = false;
};

// How long a call may block.
struct IoTimeouts {
  Duration idle;  // Maximum time without progress.
  Duration total;
};

// One connection to a node, for one thread at a time. It connects on demand. A failure closes it,
// and the request's writes may have run or may still run later.
class NodeConnection {
 public:
  virtual ~NodeConnection() = default;

  [[nodiscard]] virtual std::optional<NodeFailure> send(const NodeRequest& request,
                                                        IoTimeouts timeouts) = 0;
  [[nodiscard]] virtual std::optional<NodeFailure> receive(const NodeRequest& request,
                                                           NodeReply& reply,
                                                           IoTimeouts timeouts) = 0;
};

struct NodeStatistics {
  std::string version;
  std::chrono::seconds uptime{0};
  std::uint64_t items = 0;
  std::uint64_t bytes_used = 0;
  std::uint64_t bytes_allowed = 0;
  std::uint64_t evictions = 0;
  bool lists_keys = false;
};

// One memcached server, or a test double. Thread-safe, and safe in a child forked at any time.
class Node {
 public:
  enum class ListKeysResult : std::uint8_t { kComplete, kBusy, kRefused, kFailed };
  // Receives the part of a key after the prefix, and returns whether to continue.
  using KeyVisitor = std::function<bool(std::string_view suffix)>;

  virtual ~Node() = default;

  // The same in every process, because it determines the placement of records.
  [[nodiscard]] virtual const std::string& get_name() const = 0;

  [[nodiscard]] virtual std::unique_ptr<NodeConnection> create_connection() = 0;

  // Resolves the host name again, unless that was done within `max_age`. May block.
  virtual void resolve_address(Duration max_age) = 0;

  // Returns std::nullopt for a proxy, or for a node that is down.
  [[nodiscard]] virtual std::optional<NodeStatistics> fetch_statistics(Duration timeout) = 0;

  [[nodiscard]] virtual ListKeysResult list_keys(std::string_view prefix,
                                                 const KeyVisitor& visit) = 0;
};

using Nodes = std::vector<std::shared_ptr<Node>>;

}  // namespace sessiongate
