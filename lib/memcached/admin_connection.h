#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/base/clock.h"
#include "lib/memcached/address.h"

namespace sessiongate {

// A raw socket connection, for the administrative commands that libmemcached cannot send.
class AdminConnection {
 public:
  // `address` must be numeric. `timeout` applies to each blocking system call.
  AdminConnection(const ServerAddress& address, Duration timeout);
  ~AdminConnection();
  AdminConnection(const AdminConnection&) = delete;
  AdminConnection& operator=(const AdminConnection&) = delete;

  // Returns false if the node is unreachable.
  [[nodiscard]] bool send_command(std::string_view command) const;

  // Returns the next line without its terminator, valid until the next call. Returns std::nullopt
  // once the connection is lost.
  [[nodiscard]] std::optional<std::string_view> read_line();

  [[nodiscard]] bool has_timed_out() const { return timed_out_; }

 private:
  int socket_ = -1;
  std::string buffer_;
  std::size_t consumed_ = 0;
  bool timed_out_ = false;
};

}  // namespace sessiongate
