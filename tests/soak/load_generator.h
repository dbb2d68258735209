#pragma once

#include <array>
#include <cstddef>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/http.h"

namespace sessiongate::test {

// Simulates users who log in, request an app's page and log out through two web servers, at a
// bounded rate. Compares each response with the expected one.
class LoadGenerator {
 public:
  // Their names are make_user_name(0) to make_user_name(kUserCount - 1).
  static constexpr std::size_t kUserCount = 100;

  struct Statistics {
    std::size_t request_count = 0;
    std::size_t login_count = 0;
    std::size_t logout_count = 0;
    std::size_t unavailable_count = 0;
    Lines failures;
  };

  // `origins` are the origins of the two web servers.
  explicit LoadGenerator(std::array<std::string, 2> origins);

  [[nodiscard]] Statistics get_statistics();

 private:
  class Worker;

  std::array<std::string, 2> origins_;
  std::mutex mutex_;
  Statistics statistics_;
  std::vector<std::jthread> workers_;
};

}  // namespace sessiongate::test
