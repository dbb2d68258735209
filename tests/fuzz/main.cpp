// Usage: fuzz --target=NAME [--seeds=DIRECTORY] [libFuzzer's arguments]
//
// libFuzzer ignores arguments that start with two dashes. --seeds writes the target's seeds there.

#include <cstdint>
#include <fstream>
#include <span>

#include "module/base/log.h"
#include "module/observability/metrics.h"
#include "tests/fuzz/target.h"

namespace sessiongate {

// Stubs: the gate's connections call these, and the real ones would link most of the program.
// NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is that of log.h.
void log::write_sampled(Level /*level*/, std::string_view /*kind*/, std::string /*message*/) {}
void metrics::count_connection() {}

namespace fuzz {
namespace {

const Target* selected_target = nullptr;

std::string get_option(std::span<char*> arguments, std::string_view prefix) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(prefix)) return std::string(argument.substr(prefix.size()));
  }
  return {};
}

void initialize_target(std::span<char*> arguments) {
  for (const Target* target : kTargets) {
    if (target->name == get_option(arguments, "--target=")) selected_target = target;
  }
  if (selected_target == nullptr) {
    throw std::invalid_argument("--target= must name a file of tests/fuzz/targets, without .cpp");
  }
  const std::string seed_directory = get_option(arguments, "--seeds=");
  if (seed_directory.empty()) return;
  int seed_count = 0;
  for (const std::string& seed : selected_target->make_seeds()) {
    std::ofstream file(seed_directory + "/seed-" + std::to_string(++seed_count));
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file << seed << std::flush;
  }
}

}  // namespace
}  // namespace fuzz
}  // namespace sessiongate

// NOLINTBEGIN(readability-identifier-naming): libFuzzer names these.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  sessiongate::fuzz::initialize_target({*arguments, static_cast<std::size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  sessiongate::fuzz::selected_target->check({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
