#include <fmt/core.h>
#include <libmemcached/memcached.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <random>

#include "tests/bench/native/commands.h"
#include "tests/bench/native/logins.h"

namespace sessiongate::bench {
namespace {

constexpr std::size_t kSessionCount = 10'000;
constexpr std::size_t kStoreCallCount = 2'000;  // Iterations of each call that reaches memcached.

// The baseline: reads one value of about a session's size from one node.
class PlainClient {
 public:
  explicit PlainClient(const std::string& server) {
    const std::size_t colon = server.find(':');
    const std::string host = server.substr(0, colon);
    const int port = std::stoi(server.substr(colon + 1));
    memcached_behavior_set(handle_.get(), MEMCACHED_BEHAVIOR_TCP_NODELAY, 1);
    memcached_server_add(handle_.get(), host.c_str(), static_cast<in_port_t>(port));
    const std::string value(kBytes, 'x');
    require(memcached_set(handle_.get(), kKey.data(), kKey.size(), value.data(), value.size(), 0,
                          0) == MEMCACHED_SUCCESS,
            "the plain set failed");
  }

  void get() const {
    std::size_t size = 0;
    std::uint32_t flags = 0;
    memcached_return_t status{};
    const std::unique_ptr<char, decltype(&std::free)> value(
        memcached_get(handle_.get(), kKey.data(), kKey.size(), &size, &flags, &status), std::free);
    require(status == MEMCACHED_SUCCESS && size == kBytes, "the plain get failed");
  }

  // get() split into send and receive, so that several nodes can be queried in parallel.
  void send_get() const {
    const char* key = kKey.begin();
    const std::size_t size = kKey.size();
    require(memcached_mget(handle_.get(), &key, &size, 1) == MEMCACHED_SUCCESS, "the mget failed");
  }
  void receive_value() const {
    memcached_return_t status{};
    memcached_result_st* result = memcached_fetch_result(handle_.get(), nullptr, &status);
    require(result != nullptr && memcached_result_length(result) == kBytes, "the fetch failed");
    memcached_result_free(result);
    require(memcached_fetch_result(handle_.get(), nullptr, &status) == nullptr, "a second value");
  }

 private:
  static constexpr std::string_view kKey = "plain";
  static constexpr std::size_t kBytes = 300;

  std::unique_ptr<memcached_st, decltype(&memcached_free)> handle_{memcached_create(nullptr),
                                                                   memcached_free};
};

class Timings {
 public:
  template <typename Call>
  void measure_calls(std::string_view label, std::size_t call_count, Call call) {
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t index = 0; index < call_count; ++index) call(index);
    const std::chrono::duration<double, std::micro> elapsed =
        std::chrono::steady_clock::now() - start;
    fields_ += fmt::format("{}{:?}: {}", fields_.empty() ? "" : ", ", label,
                           elapsed.count() / static_cast<double>(call_count));
  }

  void print() const { fmt::print("{{{}}}\n", fields_); }

 private:
  std::string fields_;
};

void check_login(const Store& store, const Login& login) {
  const Lookup lookup = store.check(login.cookie);
  const auto* session = std::get_if<Session>(&lookup);
  require(session != nullptr && session->user() == login.user, "a check gave the wrong answer");
}

// `scale` is 1 for the usual size: 5 values of 200 bytes.
void benchmark_session_data(Timings& timings, const Store& store, std::size_t scale) {
  const auto session = expect_outcome<Session>(store.check(log_in(store, "shopper").cookie));
  const std::size_t value_count = 5 * scale;
  std::string value(200, 'x');
  const auto set_value = [&](std::size_t index) {
    value[0] = static_cast<char>(index);
    expect_outcome<Saved>(store.set(session, std::to_string(index % value_count), value));
  };
  for (std::size_t index = 0; index < value_count; ++index) set_value(index);
  timings.measure_calls(fmt::format("Set a value, in {} kB of data", scale), kStoreCallCount / 10,
                        set_value);
  timings.measure_calls(
      fmt::format("Get a value, in {} kB of data", scale), kStoreCallCount / 10, [&](std::size_t) {
        require(expect_outcome<std::string>(store.get(session, "0")).size() == value.size(),
                "wrong data");
      });
}

void benchmark_single_user(Timings& timings, const Store& store, std::size_t session_count) {
  const std::string user = "traveller";
  for (std::size_t index = 1; index < session_count; ++index) log_in(store, user);
  timings.measure_calls(fmt::format("Login, a user's {}th", session_count), 1,
                        [&](std::size_t) { log_in(store, user); });
  timings.measure_calls(fmt::format("List {} sessions", session_count), 50, [&](std::size_t) {
    require(expect_outcome<std::vector<Session>>(store.list(user)).size() == session_count,
            "wrong listing");
  });
  timings.measure_calls(
      fmt::format("End all of {} sessions, with the wait", session_count), 1, [&](std::size_t) {
        require(expect_outcome<Ended>(store.end_all(user)).sessions == session_count,
                "not all sessions ended");
      });
}

}  // namespace

void benchmark_library(const std::string& config_file, int rounds) {
  Options options = load_options(config_file);
  const std::vector<PlainClient> nodes(options.servers.begin(), options.servers.end());
  const Store store(options);
  options.cache_sessions = 0;
  const Store uncached(options);

  std::vector<Login> logins(kSessionCount);
  for (std::size_t index = 0; index < kSessionCount; ++index) {
    logins[index] = log_in(store, fmt::format("user{:07}", index));
  }
  for (int round = 0; round < rounds; ++round) {
    for (const Login& login : logins) check_login(store, login);
    // A copy is laid out in memory in access order, like headers that were just received.
    std::ranges::shuffle(logins, std::mt19937(std::random_device()()));
    const std::vector<Login> shuffled_logins = logins;

    Timings timings;
    timings.measure_calls(
        "Cached check, over 10,000 sessions", 200 * kSessionCount,
        [&](std::size_t index) { check_login(store, shuffled_logins[index % kSessionCount]); });
    timings.measure_calls("Plain libmemcached get", kStoreCallCount,
                          [&](std::size_t) { nodes[0].get(); });
    timings.measure_calls("Plain gets from three nodes at once", kStoreCallCount, [&](std::size_t) {
      for (const PlainClient& node : nodes) node.send_get();
      for (const PlainClient& node : nodes) node.receive_value();
    });
    timings.measure_calls("Uncached check", kStoreCallCount, [&](std::size_t index) {
      check_login(uncached, shuffled_logins[index]);
    });
    for (const char* label : {"Login", "Login of a user who has a session"}) {
      timings.measure_calls(label, kStoreCallCount, [&](std::size_t index) {
        log_in(store, fmt::format("new{}-{}", round, index));
      });
    }
    const Login login_to_revoke = log_in(store, "leaver");
    timings.measure_calls("Logout, with the wait", 1, [&](std::size_t) {
      expect_outcome<LoggedOut>(
          store.log_out({.method = "POST", .cookie = login_to_revoke.cookie}));
    });
    expect_outcome<NoSession>(store.check(login_to_revoke.cookie));
    for (const std::size_t scale : {1, 10}) benchmark_session_data(timings, store, scale);
    for (const std::size_t session_count : {10, 100})
      benchmark_single_user(timings, store, session_count);
    timings.print();
  }
}

}  // namespace sessiongate::bench
