#include "tests/bench/native/logins.h"

#include <fmt/core.h>

#include <future>

#include "lib/config/read_options.h"
#include "tests/bench/native/commands.h"

namespace sessiongate::bench {

Options load_options(const std::string& config_file) {
  ConfigFile file(config_file);
  Options options = read_options(file.get_root());
  file.throw_if_errors();
  return options;
}

Login log_in(const Store& store, const std::string& user) {
  const Request request{.method = "POST",
                        .address = "192.0.2.100",
                        .host = "example.test",
                        .user_agent =
                            "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 "
                            "(KHTML, like Gecko) Chrome/130.0.0.0 Safari/537.36"};
  const Identity identity{user, {"staff", "editors"}, "Firstname Lastname", user + "@example.test"};
  const std::string line = expect_outcome<LoggedIn>(store.log_in(request, identity)).set_cookie;
  return {user, line.substr(0, line.find(';'))};
}

// A session is refreshed every 45 s on average. One created with less than the gate's idle_timeout
// appears that much older, so a mix of such ages gives the steady-state refresh rate from the
// start. Otherwise no refresh would occur in the first 30 s.
void seed_sessions(const std::string& config_file, std::size_t count, const std::string& prefix) {
  constexpr std::size_t kAgeCount = 44;
  constexpr std::size_t kThreadCount = 4;
  std::vector<Store> stores;
  for (Options options = load_options(config_file); stores.size() < kAgeCount;) {
    stores.emplace_back(options);
    --options.limits.idle_timeout;
  }
  const auto start_sessions = [&](std::size_t first) {
    std::string lines;
    for (std::size_t index = first; index < count; index += kThreadCount) {
      const Login login = log_in(stores[index % kAgeCount], fmt::format("{}{:07}", prefix, index));
      lines += fmt::format("{} {}\n", login.user, login.cookie);
    }
    return lines;
  };
  std::vector<std::future<std::string>> batches(kThreadCount);
  for (std::size_t first = 0; first < kThreadCount; ++first) {
    batches[first] = std::async(std::launch::async, start_sessions, first);
  }
  for (auto& batch : batches) fmt::print("{}", batch.get());
}

}  // namespace sessiongate::bench
