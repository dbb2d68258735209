#pragma once

#include <string>
#include <vector>

namespace sessiongate::bench {

// Benchmark commands for which Python is too slow. Each throws on an unexpected result.

// Prints "USER COOKIE" for each of `count` new sessions.
void seed_sessions(const std::string& config_file, std::size_t count, const std::string& prefix);

// Prints a line of JSON for each round: the microseconds that each call of the library took.
void benchmark_library(const std::string& config_file, int rounds);

// Sends authorization requests to the gates' unix `sockets` as nginx would, and prints a line of
// JSON. `logins_file` has a line "USER<tab>COOKIE" for each session.
void run_authz_load(const std::string& logins_file, int seconds,
                    const std::vector<std::string>& sockets);

}  // namespace sessiongate::bench
