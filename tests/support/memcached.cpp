#include "tests/support/memcached.h"

#include <stdexcept>

#include "lib/base/text.h"
#include "lib/http/url.h"
#include "tests/support/network.h"

namespace sessiongate::test {

// memcached reads -u only when root starts it.
Memcached::Memcached(Transport transport, CommandLine extra_arguments)
    : command_{"memcached", "-u", "root", "-t", "1", "-c", "512"} {
  if (transport == Transport::kUnix) {
    address_ = "unix:" + directory_.get_path("memcached.sock");
    command_.insert(command_.end(), {"-s", directory_.get_path("memcached.sock"), "-a", "0666"});
  } else {
    const std::string port = std::to_string(allocate_port());
    const bool ipv6 = transport == Transport::kIpv6;
    address_ = (ipv6 ? "[::1]:" : "127.0.0.1:") + port;
    command_.insert(command_.end(), {"-l", ipv6 ? "::1" : "127.0.0.1", "-p", port});
  }
  command_.insert(command_.end(), extra_arguments.begin(), extra_arguments.end());
  restart();
}

void Memcached::restart() {
  process_.emplace(command_).wait_until_ready([this] { return accepts_connections(address_); });
}

void Memcached::pause() { get_process().pause(); }

void Memcached::resume() { get_process().resume(); }

void Memcached::flush() const {
  if (send_command("flush_all") != "OK\r\n")
    throw std::runtime_error("memcached refused flush_all");
}

std::uint64_t Memcached::get_statistic(std::string_view name) const {
  const std::string stats = send_command("stats", "END\r\n");
  const std::string label = "STAT " + std::string(name) + " ";
  const std::size_t start = stats.find(label);
  if (start == std::string::npos) throw std::runtime_error("memcached has no " + label);
  return std::stoull(stats.substr(start + label.size()));
}

std::vector<std::string> Memcached::list_keys() const {
  std::string dump;
  const auto try_dump_keys = [&] {
    Connection connection(address_);
    connection.send("lru_crawler metadump hash\r\n");
    dump = connection.read_through("\n");
    if (dump == "OK\r\n") dump = connection.read_through("\n");  // From memcached 1.6.43 on.
    if (dump.starts_with("key=")) dump += connection.read_through("END\r\n");
    return dump.ends_with("END\r\n");  // False if the crawler was busy.
  };
  if (!wait_until(try_dump_keys)) throw std::runtime_error("memcached lists no keys: " + dump);

  std::vector<std::string> found;
  for (std::string_view rest = dump; rest.starts_with("key=");) {
    std::string_view line = take_until(rest, '\n');
    take_until(line, '=');
    found.push_back(percent_decode(take_until(line, ' ')));
  }
  return found;
}

std::string Memcached::send_command(const std::string& request, std::string_view end) const {
  Connection connection(address_);
  connection.send(request + "\r\n");
  return connection.read_through(end);
}

Process& Memcached::get_process() {
  if (!process_) throw std::logic_error("this memcached was killed");
  return *process_;
}

}  // namespace sessiongate::test
