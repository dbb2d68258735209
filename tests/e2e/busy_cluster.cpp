#include "tests/e2e/busy_cluster.h"

#include <algorithm>
#include <boost/test/unit_test.hpp>

#include "lib/encoding/key_names.h"

namespace sessiongate::test {
namespace {

constexpr std::size_t kUserCount = 200;
constexpr const char* kUnavailable = "(unavailable)";

std::vector<std::string> take_first_three(std::vector<std::string> addresses) {
  addresses.resize(3);
  return addresses;
}

// Returns the keys of sessions and user indexes on `node`. The record kind follows a key's last
// colon.
std::set<std::string> list_session_keys(const Memcached& node) {
  std::set<std::string> keys;
  for (const std::string& key : node.list_keys()) {
    const auto kind = static_cast<RecordKind>(key.at(key.rfind(':') + 1));
    if (kind == RecordKind::kSession || kind == RecordKind::kUserIndex) keys.insert(key);
  }
  return keys;
}

// Returns the user of `cookie`, an empty string if it has no session, or kUnavailable.
std::string get_session_user(const Gate& gate, const std::string& cookie) {
  const Response response = gate.authorize("wiki", cookie);
  if (response.status == 204) return response.get_header("SG-User");
  const std::string denial_status = response.get_header("SG-Refusal").substr(0, 3);
  if (denial_status == "503") return kUnavailable;
  return denial_status == "401" ? "" : "(status " + std::to_string(response.status) + ")";
}

// Retries on 503, because a healthy node can also time out on an overloaded machine.
Response post_with_retry(const Gate& gate, const std::string& page, const Fields& form,
                         const std::string& cookie = {}) {
  Response response = gate.post(page, form, cookie);
  for (int retry = 0; retry < 3 && response.status == 503; ++retry) {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    response = gate.post(page, form, cookie);
  }
  BOOST_TEST_REQUIRE(response.status == 303, page << " answers " << response.status);
  return response;
}

}  // namespace

LoadedCluster::LoadedCluster(std::size_t node_count)
    : nodes(node_count),
      gate({.servers = take_first_three(nodes.get_addresses()), .store = "cache_sessions = 0"}) {
  gate.add_numbered_users(kUserCount);
  uncached_gate_ = gate.start_peer();
  gate.configure({.servers = gate.get_config().servers});
  gate.start();

  logins_to_revoke_ = log_in(12);
  for (const Memcached& node : nodes) keys_to_revoke_.merge(list_session_keys(node));
  active_logins_ = log_in_permanently(20, nodes[0]);
  idle_logins_ = log_in_permanently(50, nodes[0]);
  load_threads_.emplace_back(
      [this](const std::stop_token& stop) { generate_load(stop, gate, request_counts_[0]); });
  load_threads_.emplace_back([this](const std::stop_token& stop) {
    generate_load(stop, *uncached_gate_, request_counts_[1]);
  });
}

void LoadedCluster::churn_sessions(const Memcached& healthy_node) {
  std::ranges::copy(log_in_permanently(5, healthy_node), std::back_inserter(idle_logins_));
  for (const Gate* target : {&gate, uncached_gate_.get()}) {
    const Login login = logins_to_revoke_.at(logins_to_revoke_.size() - 1);
    logins_to_revoke_.pop_back();
    BOOST_TEST(get_session_user(gate, login.cookie) != "");
    post_with_retry(*target, "/_gate/logout", {}, login.cookie);
    const std::scoped_lock lock(mutex_);
    active_logins_.push_back({.user = "", .cookie = login.cookie});
  }
}

void LoadedCluster::wait_for_requests() {
  for (const std::atomic<int>& request_count : request_counts_) {
    const int target_count = request_count + 100;
    BOOST_TEST_REQUIRE(wait_until([&] { return request_count >= target_count; }));
  }
}

bool LoadedCluster::is_fully_replicated(const Memcached& node) const {
  // Does not list the node's keys, because that would block the key scan of a repair.
  return std::ranges::all_of(live_keys_, [&](const std::string& key) {
    return node.send_command("mg " + key) == "HD\r\n";
  });
}

void LoadedCluster::set_nodes(const std::vector<std::string>& addresses) {
  for (Gate* target_gate : {&gate, uncached_gate_.get()}) {
    GateConfig config = target_gate->get_config();
    config.servers = addresses;
    target_gate->reload(config);
  }
}

void LoadedCluster::verify_responses() {
  wait_for_requests();
  load_threads_.clear();
  BOOST_TEST(join(incorrect_responses_, "\n") == "");
  // A 503 is never incorrect, but here only an overloaded machine may cause it.
  BOOST_TEST(unavailable_count_ * 10 < request_counts_[0] + request_counts_[1]);
  BOOST_TEST_MESSAGE(request_counts_[0] + request_counts_[1] << " checks, " << unavailable_count_
                                                             << " unanswered");

  for (const auto* logins : {&idle_logins_, &active_logins_, &logins_to_revoke_}) {
    for (const Login& login : *logins) {
      for (const Gate* target : {&gate, uncached_gate_.get()}) {
        std::string user;
        BOOST_TEST_REQUIRE(wait_until(
            [&] { return (user = get_session_user(*target, login.cookie)) != kUnavailable; }));
        BOOST_TEST(user == login.user);
      }
    }
  }
}

std::vector<LoadedCluster::Login> LoadedCluster::log_in(std::size_t count) {
  std::vector<Login> logins;
  while (logins.size() < count) {
    const std::string user = make_user_name(user_count_++);
    const Response response =
        post_with_retry(user_count_ % 2 == 0 ? gate : *uncached_gate_, "/_gate/login",
                        {{"username", user}, {"password", kPassword}});
    logins.push_back({user, response.get_session_cookie()});
  }
  return logins;
}

std::vector<LoadedCluster::Login> LoadedCluster::log_in_permanently(std::size_t count,
                                                                    const Memcached& healthy_node) {
  std::vector<Login> logins = log_in(count);
  const std::size_t previous_key_count = live_keys_.size();
  std::ranges::set_difference(list_session_keys(healthy_node), keys_to_revoke_,
                              std::inserter(live_keys_, live_keys_.end()));
  BOOST_TEST(live_keys_.size() > previous_key_count);
  return logins;
}

void LoadedCluster::generate_load(const std::stop_token& stop, const Gate& target,
                                  std::atomic<int>& request_count) {
  for (std::size_t iteration = 0; !stop.stop_requested(); ++iteration, ++request_count) {
    std::unique_lock lock(mutex_);
    const Login login = active_logins_[iteration % active_logins_.size()];
    lock.unlock();
    const std::string user = get_session_user(target, login.cookie);
    lock.lock();
    if (user == kUnavailable) {
      ++unavailable_count_;
    } else if (user != login.user) {
      incorrect_responses_.push_back("'" + user + "' for '" + login.user + "'");
    }
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));  // Yields CPU to other suites.
  }
}

}  // namespace sessiongate::test
