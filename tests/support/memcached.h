#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/files.h"
#include "tests/support/process.h"

namespace sessiongate::test {

// A real memcached, running from construction on.
class Memcached {
 public:
  enum class Transport : unsigned char { kIpv4, kIpv6, kUnix };

  // `extra_arguments` are appended to the command line, as in {"-m", "2"}.
  explicit Memcached(Transport transport = Transport::kIpv4, CommandLine extra_arguments = {});

  // "127.0.0.1:PORT", "[::1]:PORT" or "unix:PATH".
  [[nodiscard]] const std::string& get_address() const { return address_; }

  // kill -9
  void kill() { process_.reset(); }
  // Starts an empty server at the same address, whether it was running, paused or killed.
  void restart();
  // While paused, it accepts connections and never responds.
  void pause();
  void resume();
  void flush() const;

  // Returns a value from `stats`, such as "cmd_get" or "curr_items".
  [[nodiscard]] std::uint64_t get_statistic(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> list_keys() const;

  // Sends the text-protocol `request` followed by CR LF, and reads the response through `end`.
  [[nodiscard]] std::string send_command(const std::string& request,
                                         std::string_view end = "\r\n") const;

 private:
  Process& get_process();

  TempDir directory_;
  std::string address_;
  CommandLine command_;
  std::optional<Process> process_;
};

}  // namespace sessiongate::test
