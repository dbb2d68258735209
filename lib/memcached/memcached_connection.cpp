#include "lib/memcached/memcached_connection.h"

#include <libmemcached/memcached.h>

#include <algorithm>
#include <ctime>
#include <limits>
#include <new>

#include "lib/base/text.h"

namespace sessiongate {
namespace {

using std::chrono::days;
using std::chrono::seconds;

// memcached interprets an expiry over 30 days as a 31-bit Unix time; 0 means no expiry.
std::time_t to_memcached_expiry(seconds ttl) {
  if (ttl <= days(30)) return std::max(ttl, seconds(1)).count();
  // The extra day allows for clock skew on the node.
  const std::time_t time = std::time(nullptr) + (ttl + days(1)).count();
  return time <= std::numeric_limits<std::int32_t>::max() ? time : 0;
}

// A handle for one server, and the storage for its results.
class Handle {
 public:
  explicit Handle(const ServerAddress& address) {
    if (memcached_create(&handle_) == nullptr) throw std::bad_alloc();
    memcached_result_create(&handle_, &result_);
    // Keys need no verification: they are a validated namespace plus base64, never user input.
    for (const memcached_behavior_t behavior :
         {MEMCACHED_BEHAVIOR_TCP_NODELAY, MEMCACHED_BEHAVIOR_TCP_KEEPALIVE,
          MEMCACHED_BEHAVIOR_SUPPORT_CAS, MEMCACHED_BEHAVIOR_NOREPLY}) {
      memcached_behavior_set(&handle_, behavior, 1);
    }
    if (address.is_unix()) {
      memcached_server_add_unix_socket(&handle_, address.host.c_str());
    } else {
      memcached_server_add(&handle_, address.host.c_str(), address.port);
    }
  }
  ~Handle() {
    set_timeout(Duration::zero());  // memcached_free() sends "quit", which must not block.
    memcached_result_free(&result_);
    memcached_free(&handle_);
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  [[nodiscard]] memcached_st* get() { return &handle_; }
  [[nodiscard]] memcached_result_st* get_result() { return &result_; }

  // libmemcached's timeouts apply to each poll, not to a whole call.
  void set_timeout(Duration timeout) {
    const auto limit = static_cast<std::uint64_t>(
        std::chrono::ceil<std::chrono::milliseconds>(std::max(timeout, Duration::zero())).count());
    memcached_behavior_set(&handle_, MEMCACHED_BEHAVIOR_POLL_TIMEOUT, limit);
    memcached_behavior_set(&handle_, MEMCACHED_BEHAVIOR_CONNECT_TIMEOUT, limit);
  }

 private:
  memcached_st handle_{};
  memcached_result_st result_{};
};

// Any failure discards the handle, which bypasses libmemcached's own backoff and its silent
// reconnects.
class MemcachedConnection final : public NodeConnection {
 public:
  explicit MemcachedConnection(Resolver& resolver) : resolver_(resolver) {}

  std::optional<NodeFailure> send(const NodeRequest& request, IoTimeouts timeouts) override {
    const ServerAddress* const address = resolver_.get_current_address();
    if (address == nullptr) return NodeFailure{.reason = "its name does not resolve"};
    if (handle_ && address != address_)
      return close_with_failure({.reason = "its address has changed"});
    const bool connecting = !handle_;
    if (connecting) handle_ = std::make_unique<Handle>(*address);
    address_ = address;

    const memcached_return_t code = send_commands(request, timeouts);
    if (code == MEMCACHED_SUCCESS) return std::nullopt;
    if (connecting) resolver_.report_connect_failure(address);
    return close_with_failure(code);
  }

  std::optional<NodeFailure> receive(const NodeRequest& request, NodeReply& reply,
                                     IoTimeouts timeouts) override {
    const Uptime deadline = Clock::get_system_clock().get_uptime() + timeouts.total;
    reply.assign(request.reads.size(), std::nullopt);
    memcached_result_st* const result = handle_->get_result();
    // While this is 0, libmemcached reports most errors as a miss.
    result->count = 1;
    for (std::size_t next = 0;; ++next) {
      update_timeout(timeouts, deadline);
      memcached_return_t code = MEMCACHED_FAILURE;
      if (memcached_fetch_result(handle_->get(), result, &code) == nullptr) {
        if (code != MEMCACHED_END) return close_with_failure(code);
        return std::nullopt;
      }
      // Hits arrive in request order.
      const std::string_view key(memcached_result_key_value(result),
                                 memcached_result_key_length(result));
      while (next < reply.size() && request.reads[next] != key) ++next;
      if (next == reply.size())
        return close_with_failure({.reason = "it returned a key that was not requested"});
      if (memcached_result_cas(result) == 0) {
        return close_with_failure(
            {.reason = "it runs with CAS disabled; start memcached without -C"});
      }
      reply[next] = Item{.value = {memcached_result_value(result), memcached_result_length(result)},
                         .cas = memcached_result_cas(result)};
    }
  }

 private:
  // Returns false if `deadline` has passed.
  bool update_timeout(IoTimeouts timeouts, Uptime deadline) {
    const Duration remaining = deadline - Clock::get_system_clock().get_uptime();
    handle_->set_timeout(std::min(timeouts.idle, remaining));
    return remaining > Duration::zero();
  }

  memcached_return_t send_commands(const NodeRequest& request, IoTimeouts timeouts) {
    const Uptime deadline = Clock::get_system_clock().get_uptime() + timeouts.total;
    for (const Write& change : request.writes) {
      if (!update_timeout(timeouts, deadline)) return MEMCACHED_TIMEOUT;
      memcached_return_t code = send_write(change);
      // A write can lose its connection and still return success.
      if (code == MEMCACHED_SUCCESS) code = memcached_last_error(handle_->get());
      if (code != MEMCACHED_SUCCESS) return code;
    }
    keys_.clear();
    sizes_.clear();
    for (const std::string_view key : request.reads) {
      keys_.push_back(key.data());
      sizes_.push_back(key.size());
    }
    update_timeout(timeouts, deadline);
    return memcached_mget(handle_->get(), keys_.data(), sizes_.data(), keys_.size());
  }

  memcached_return_t send_write(const Write& change) {
    memcached_st* const handle = handle_->get();
    const std::string_view key = change.key;
    const std::string_view value = change.value;
    const std::time_t expiry = to_memcached_expiry(change.ttl);
    if (change.verb == Write::Verb::kDelete) {
      return memcached_delete(handle, key.data(), key.size(), 0);
    }
    if (change.verb == Write::Verb::kCas) {
      return memcached_cas(handle, key.data(), key.size(), value.data(), value.size(), expiry, 0,
                           change.cas);
    }
    const auto store = change.verb == Write::Verb::kAdd ? memcached_add : memcached_set;
    return store(handle, key.data(), key.size(), value.data(), value.size(), expiry, 0);
  }

  NodeFailure close_with_failure(memcached_return_t code) {
    if (code == MEMCACHED_TIMEOUT || memcached_last_error(handle_->get()) == MEMCACHED_TIMEOUT) {
      return close_with_failure({.reason = "no response within the timeout", .timed_out = true});
    }
    return close_with_failure({.reason = to_lower_case(memcached_strerror(handle_->get(), code))});
  }

  NodeFailure close_with_failure(NodeFailure failure) {
    handle_.reset();
    return failure;
  }

  Resolver& resolver_;
  const ServerAddress* address_ = nullptr;
  std::unique_ptr<Handle> handle_;
  std::vector<const char*> keys_;
  std::vector<std::size_t> sizes_;
};

}  // namespace

std::unique_ptr<NodeConnection> make_memcached_connection(Resolver& resolver) {
  return std::make_unique<MemcachedConnection>(resolver);
}

}  // namespace sessiongate
