#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <iostream>
#include <span>

#include "lib/base/text.h"
#include "tests/soak/load_generator.h"
#include "tests/support/site.h"
#include "tests/support/usage.h"

namespace sessiongate::test {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kMinRounds = 6;
constexpr std::size_t kIdleSessionCount = 20;

struct Fault {
  const char* name;
  void (*inject)(Memcached&);
  void (*recover)(Memcached&);
};

constexpr auto kFaults = std::to_array<Fault>({
    {"hung", [](Memcached& node) { node.pause(); }, [](Memcached& node) { node.resume(); }},
    {"killed", [](Memcached& node) { node.kill(); }, [](Memcached& node) { node.restart(); }},
    {"flushed", [](Memcached& node) { node.flush(); }, [](Memcached& /*node*/) {}},
    {"restarted", [](Memcached& node) { node.restart(); }, [](Memcached& /*node*/) {}},
});

// Samples the resource usage of one gate after each round.
class ResourceMonitor {
 public:
  explicit ResourceMonitor(Gate& gate) : process_(gate.get_process()) {}

  std::string record_sample() {
    kibibytes_.push_back(read_proc_status(process_, "RssAnon"));
    descriptors_.push_back(count_open_descriptors(process_));
    threads_.push_back(read_proc_status(process_, "Threads"));
    return fmt::format("{} KiB, {} descriptors, {} threads", kibibytes_.back(), descriptors_.back(),
                       threads_.back());
  }

  // The tolerances allow for pools, which grow to the peak load so far.
  void expect_no_growth() const {
    expect_no_growth("memory", kibibytes_, 1024);
    expect_no_growth("descriptors", descriptors_, 12);
    expect_no_growth("threads", threads_, 4);
  }

 private:
  // The first third of the run is warm-up. Compares minima: a burst raises some samples, but a leak
  // raises the minimum too.
  static void expect_no_growth(const char* name, std::span<const std::size_t> samples,
                               std::size_t tolerance) {
    const std::size_t third = samples.size() / 3;
    const std::size_t baseline = std::ranges::min(samples.subspan(third, third));
    const std::size_t last = std::ranges::min(samples.last(third));
    BOOST_TEST(last <= baseline + tolerance, name << " rose from " << baseline << " to " << last);
  }

  const Process& process_;
  std::vector<std::size_t> kibibytes_;
  std::vector<std::size_t> descriptors_;
  std::vector<std::size_t> threads_;
};

std::chrono::minutes get_run_duration() {
  const char* const minutes = std::getenv("MINUTES");  // NOLINT(concurrency-mt-unsafe)
  BOOST_TEST_REQUIRE((minutes != nullptr), "run this with `make soak`");
  return std::chrono::minutes(std::stoi(minutes));
}

// Creates "remember me" sessions that stay unused, so that only repair restores their replicas.
Lines create_idle_sessions(const Site& site) {
  Lines cookies;
  while (cookies.size() < kIdleSessionCount) {
    const Fields form{{"username", "ann"}, {"password", kPassword}, {"remember", "1"}};
    cookies.push_back(site.post("/_gate/login", form).get_session_cookie());
  }
  return cookies;
}

// Waits until a restart is safe, as an administrator does before restarting the next node.
void wait_for_repair(Gate& gate) {
  std::this_thread::sleep_for(5s);  // Lets the gates detect the node's missed writes.
  BOOST_TEST_REQUIRE(wait_until([&] {
    std::this_thread::sleep_for(1s);
    return contains(gate.run_command_checked({"cluster", "status"}), "It is safe to restart");
  }));
}

}  // namespace

// Only one gate reloads, because a reload frees what has leaked since the previous one.
BOOST_AUTO_TEST_CASE(node_faults_and_reloads_cause_no_wrong_responses_or_leaks) {
  const Clock::time_point start = Clock::now();
  const Clock::time_point end = start + get_run_duration();
  // Sessions are refreshed often, and the cache fills before the warm-up ends.
  Site site(Frontend::kNginx, {.gate = {.store = "cache_sessions = 200",
                                        .session = "idle_timeout = '2m'",
                                        .store_timeout = "1s"},
                               .node_count = 3});
  site.gate.add_numbered_users(LoadGenerator::kUserCount);
  const std::unique_ptr<Gate> steady = site.gate.start_peer();
  const WebServer steady_web(Frontend::kNginx,
                             {steady->get_socket_path(), steady->get_tcp_address()});
  const Lines idle_cookies = create_idle_sessions(site);
  ResourceMonitor reloaded_usage(site.gate);
  ResourceMonitor steady_usage(*steady);
  LoadGenerator generator({site.get_url(""), steady_web.get_url("")});

  for (std::size_t round = 0; round < kMinRounds || Clock::now() < end; ++round) {
    const Fault& fault = kFaults.at(round % kFaults.size());
    Memcached& node = site.nodes[round % 3];
    fault.inject(node);
    std::this_thread::sleep_for(3s);
    site.gate.reload(site.gate.get_config());
    std::this_thread::sleep_for(3s);
    fault.recover(node);
    wait_for_repair(site.gate);

    std::cout << fmt::format("{:4} s  node {} {:9}  reloaded gate: {}  steady gate: {}\n",
                             (Clock::now() - start) / 1s, round % 3, fault.name,
                             reloaded_usage.record_sample(), steady_usage.record_sample())
              << std::flush;
    BOOST_TEST_REQUIRE(join(generator.get_statistics().failures, "\n") == "");
  }

  const LoadGenerator::Statistics statistics = generator.get_statistics();
  std::cout << fmt::format("{} requests, {} logins, {} logouts, {} answered 503\n",
                           statistics.request_count, statistics.login_count,
                           statistics.logout_count, statistics.unavailable_count);
  BOOST_TEST(statistics.failures.empty());
  BOOST_TEST(statistics.logout_count > 0U);
  // 503 is never a wrong response, but with two healthy nodes only a stalled machine may cause it.
  BOOST_TEST(statistics.unavailable_count * 100 < statistics.request_count);
  for (const std::string& cookie : idle_cookies)
    BOOST_TEST(site.get("/wiki/", cookie).status == 200);
  reloaded_usage.expect_no_growth();
  steady_usage.expect_no_growth();
}

}  // namespace sessiongate::test
