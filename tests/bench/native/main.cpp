#include <iostream>

#include "tests/bench/native/commands.h"

int main(int argc, char** argv) try {
  namespace bench = sessiongate::bench;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() == 4 && arguments[0] == "seed") {
    bench::seed_sessions(arguments[1], std::stoul(arguments[2]), arguments[3]);
  } else if (arguments.size() == 3 && arguments[0] == "library") {
    bench::benchmark_library(arguments[1], std::stoi(arguments[2]));
  } else if (arguments.size() >= 4 && arguments[0] == "ask") {
    bench::run_authz_load(arguments[1], std::stoi(arguments[2]),
                          {arguments.begin() + 3, arguments.end()});
  } else {
    std::cerr << "usage: bench seed CONFIG COUNT PREFIX\n"
                 "       bench library CONFIG ROUNDS\n"
                 "       bench ask LOGINS SECONDS SOCKET...\n";
    return 2;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
