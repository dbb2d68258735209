#include "tests/soak/load_generator.h"

#include <fmt/core.h>

#include <random>
#include <utility>

#include "tests/support/gate.h"

namespace sessiongate::test {
namespace {

constexpr std::size_t kWorkerCount = 4;
constexpr std::size_t kUsersPerWorker = LoadGenerator::kUserCount / kWorkerCount;
constexpr std::chrono::milliseconds kIterationDelay{40};
constexpr std::size_t kIterationsPerLogin = 40;
constexpr std::size_t kIterationsPerRevokedCookie = 10;

}  // namespace

// Simulates a subset of the users on one thread. No other thread uses their sessions.
class LoadGenerator::Worker {
 public:
  Worker(LoadGenerator& generator, std::size_t worker_index)
      : generator_(generator), random_(worker_index) {
    for (std::size_t index = 0; index < kUsersPerWorker; ++index) {
      users_.push_back({.name = make_user_name((worker_index * kUsersPerWorker) + index)});
    }
  }

  void run_iteration() {
    VirtualUser& virtual_user = users_[random_() % kUsersPerWorker];
    const std::size_t origin_index = random_() % 2;
    if (virtual_user.cookie.empty()) {
      log_in(virtual_user, origin_index);
    } else if (random_() % kIterationsPerLogin == 0) {
      log_out(virtual_user, origin_index);
    } else if (random_() % kIterationsPerRevokedCookie == 0 && !revoked_cookies_.empty()) {
      request_page(origin_index, revoked_cookies_[random_() % revoked_cookies_.size()], "");
    } else {
      request_page(origin_index, virtual_user.cookie, virtual_user.name);
    }
  }

 private:
  struct VirtualUser {
    std::string name;
    std::string cookie{};
  };

  void log_in(VirtualUser& virtual_user, std::size_t origin_index) {
    const Response response =
        post_form(origin_index, "/_gate/login",
                  {{"username", virtual_user.name}, {"password", kPassword}}, "");
    virtual_user.cookie = response.get_session_cookie();
    if (!record_response(response, response.status == 303 && !virtual_user.cookie.empty(),
                         "a login"))
      return;
    increment_counter(&Statistics::login_count);
    request_page(1 - origin_index, virtual_user.cookie, virtual_user.name);
  }

  // The other gate caches the session first, and is queried again as soon as the logout returns.
  void log_out(VirtualUser& virtual_user, std::size_t origin_index) {
    const std::string cookie = std::exchange(virtual_user.cookie, "");
    request_page(1 - origin_index, cookie, virtual_user.name);
    const Response response = post_form(origin_index, "/_gate/logout", {}, cookie);
    if (!record_response(response, response.status == 303, "a logout")) return;
    increment_counter(&Statistics::logout_count);
    request_page(1 - origin_index, cookie, "");
    revoked_cookies_.push_back(cookie);
  }

  // If `user` is empty, expects `cookie` to be rejected.
  void request_page(std::size_t origin_index, const std::string& cookie, const std::string& user) {
    const Response response = client_.send(
        {.url = generator_.origins_.at(origin_index) + "/wiki/", .headers = {"Cookie: " + cookie}});
    if (user.empty()) {
      record_response(response, response.status == 401, "a cookie that was logged out");
    } else {
      record_response(
          response,
          response.status == 200 && response.parse_echo().get_header("Remote-User") == user, user);
    }
  }

  Response post_form(std::size_t origin_index, const std::string& page, const Fields& form,
                     const std::string& cookie) {
    const std::string& origin = generator_.origins_.at(origin_index);
    return client_.send({.method = "POST",
                         .url = origin + page,
                         .headers = {"Origin: " + origin, "Cookie: " + cookie},
                         .body = form_encode(form)});
  }

  // Returns `is_expected`.
  bool record_response(const Response& response, bool is_expected, std::string_view description) {
    const std::scoped_lock lock(generator_.mutex_);
    Statistics& statistics = generator_.statistics_;
    ++statistics.request_count;
    if (response.status == 503) {
      ++statistics.unavailable_count;
    } else if (!is_expected) {
      statistics.failures.push_back(
          fmt::format("{} for {} at {}", response.status, description, response.url));
    }
    return is_expected;
  }

  void increment_counter(std::size_t Statistics::* counter) {
    const std::scoped_lock lock(generator_.mutex_);
    ++(generator_.statistics_.*counter);
  }

  LoadGenerator& generator_;
  std::mt19937 random_;
  HttpClient client_;
  std::vector<VirtualUser> users_;
  Lines revoked_cookies_;
};

LoadGenerator::LoadGenerator(std::array<std::string, 2> origins) : origins_(std::move(origins)) {
  for (std::size_t worker_index = 0; worker_index < kWorkerCount; ++worker_index) {
    workers_.emplace_back([this, worker_index](const std::stop_token& stop) {
      try {
        for (Worker worker(*this, worker_index); !stop.stop_requested();) {
          worker.run_iteration();
          std::this_thread::sleep_for(kIterationDelay);
        }
      } catch (const std::exception& error) {
        const std::scoped_lock lock(mutex_);
        statistics_.failures.emplace_back(error.what());
      }
    });
  }
}

LoadGenerator::Statistics LoadGenerator::get_statistics() {
  const std::scoped_lock lock(mutex_);
  return statistics_;
}

}  // namespace sessiongate::test
