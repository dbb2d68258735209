#pragma once

#include <cstddef>
#include <filesystem>
#include <iterator>
#include <string>

#include "tests/support/files.h"
#include "tests/support/process.h"

namespace sessiongate::test {

// Returns a field of /proc/PID/status, such as "Threads", or "VmHWM" in KiB.
[[nodiscard]] inline std::size_t read_proc_status(const Process& process, const std::string& name) {
  const std::string status = read_file("/proc/" + std::to_string(process.get_pid()) + "/status");
  return std::stoul(status.substr(status.find(name + ':')).substr(name.size() + 1));
}

[[nodiscard]] inline std::size_t count_open_descriptors(const Process& process) {
  return std::ranges::distance(
      std::filesystem::directory_iterator("/proc/" + std::to_string(process.get_pid()) + "/fd"));
}

}  // namespace sessiongate::test
