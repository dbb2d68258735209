// Tests of the library inside a host process: threads, fork(), signals and timeouts.

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <future>

#include "tests/library/installation.h"
#include "tests/support/message.h"

namespace sessiongate::test {
namespace {

template <typename Work>
std::vector<std::future<void>> start_threads(int count, const Work& work) {
  std::vector<std::future<void>> threads;
  for (int index = 0; index < count; ++index) {
    threads.push_back(std::async(std::launch::async, work, index));
  }
  return threads;
}

// Throws at the first unexpected outcome.
void run_session_lifecycle(const Store& store, const std::string& user) {
  const auto login = get_outcome<LoggedIn>(store.log_in({}, {user}));
  const std::string cookie = get_cookie_pair(login.set_cookie);
  const auto session = get_outcome<Session>(Guard(store, {{user}}).check({.cookie = cookie}));
  std::ignore = get_outcome<Saved>(store.set(session, "owner", user));
  if (get_outcome<std::string>(store.get(session, "owner")) != user ||
      get_outcome<std::vector<Session>>(store.list(user)).at(0).id() != session.id()) {
    throw std::runtime_error(user + " was given another's answer");
  }
  std::ignore = get_outcome<LoggedOut>(store.log_out({.cookie = cookie}));
  std::ignore = get_outcome<NoSession>(store.check(cookie));
}

// The child's exit status is 0 unless `work` throws.
pid_t fork_child(const std::function<void()>& work) {
  fflush(nullptr);  // Otherwise the child would print the buffered output again.
  const pid_t child = check_syscall(fork(), "fork");
  if (child != 0) return child;
  try {
    work();
  } catch (const std::exception& error) {
    dprintf(STDERR_FILENO, "in the child: %s\n", error.what());
    _exit(1);
  }
  _exit(0);
}

bool wait_for_success(pid_t child) {
  int status = -1;
  if (wait_until([&] { return waitpid(child, &status, WNOHANG) == child; })) return status == 0;
  kill(child, SIGKILL);
  waitpid(child, &status, 0);
  return false;
}

// Returns this process's thread count and its blocked, ignored and caught signals, from /proc.
std::string read_thread_and_signal_status() {
  std::string status_lines;
  for (const std::string& line : split_lines(read_file("/proc/self/status"))) {
    for (const char* name : {"Threads:", "SigBlk:", "SigIgn:", "SigCgt:"}) {
      if (line.starts_with(name)) status_lines += line + '\n';
    }
  }
  return status_lines;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(threads, Installation)

BOOST_AUTO_TEST_CASE(concurrent_threads_share_one_store) {
  const LoggedInUser ann = log_in({"ann"});
  const Guard guard(store, {{"ann"}});
  const auto work = [&](int index) {
    for (int round = 0; round < 3; ++round) {
      run_session_lifecycle(store, "user" + std::to_string(index));
      for (int check = 0; check < 100; ++check) {
        std::ignore = get_outcome<Session>(guard.check({.cookie = ann.cookie}));
      }
    }
  };
  for (auto& thread : start_threads(32, work)) BOOST_CHECK_NO_THROW(thread.get());
}

BOOST_AUTO_TEST_CASE(concurrent_calls_succeed_during_node_restart) {
  const auto work = [&](int index) {
    for (int round = 0; round < 4; ++round)
      run_session_lifecycle(store, "user" + std::to_string(index));
  };
  auto threads = start_threads(8, work);
  BOOST_TEST(wait_until([&] { return nodes[0].get_statistic("curr_items") > 0; }));
  nodes[0].restart();
  for (auto& thread : threads) thread.get();
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(forks_amid_threads, Installation)

BOOST_AUTO_TEST_CASE(child_forked_during_concurrent_calls_can_use_store) {
  const LoggedInUser ann = log_in({"ann"});
  std::atomic<bool> done = false;
  auto threads = start_threads(3, [&](int index) {
    while (!done) {
      const auto session = get_outcome<Session>(store.check(ann.cookie));
      if (index == 0) std::ignore = get_outcome<NoValue>(store.get(session, "absent"));
      if (index == 1) std::ignore = log_in({"bob"});
    }
  });
  std::vector<pid_t> children;
  for (int index = 0; index < 20; ++index) {
    children.push_back(fork_child([&] {
      std::ignore = get_outcome<Session>(store.check(ann.cookie));
      run_session_lifecycle(store, "child" + std::to_string(index));
    }));
  }
  done = true;
  for (const pid_t child : children) BOOST_TEST(wait_for_success(child));
  for (auto& thread : threads) thread.get();
  run_session_lifecycle(store, "parent");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(forks, Installation)

BOOST_AUTO_TEST_CASE(destroying_store_in_child_keeps_parent_connections) {
  run_session_lifecycle(store, "ann");
  const auto get_total_connections = [&] { return nodes[0].get_statistic("total_connections"); };
  const auto before = get_total_connections();
  BOOST_TEST(wait_for_success(fork_child([&] { store = Store(options); })));
  run_session_lifecycle(store, "ann");
  BOOST_TEST(get_total_connections() == before + 1);  // The stats connection itself.
}

BOOST_AUTO_TEST_CASE(forked_children_create_distinct_sessions) {
  std::ignore = log_in({"ann"});
  for (int child = 0; child < 3; ++child) {
    BOOST_TEST(wait_for_success(fork_child([&] { std::ignore = log_in({"ann"}); })));
  }
  std::ignore = log_in({"ann"});
  BOOST_TEST(get_outcome<std::vector<Session>>(store.list("ann")).size() == 5U);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(manners, Installation)

BOOST_AUTO_TEST_CASE(store_starts_no_thread_changes_no_signal_and_prints_nothing) {
  const std::string output = temp_directory.write("output", "");
  const pid_t child = fork_child([&] {
    const UniqueFd file(check_syscall(open(output.c_str(), O_WRONLY), "open"));
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(file.get(), stream);
    signal(SIGPIPE, SIG_DFL);
    const std::string before = read_thread_and_signal_status();

    const Store child_store(options);
    run_session_lifecycle(child_store, "ann");
    // The parent now kills the nodes, and these calls write to closed connections.
    temp_directory.write("ready", "yes");
    std::ignore =
        wait_until([&] { return is_outcome<Unavailable>(child_store.log_in({}, {"ann"})); });
    std::ignore = get_outcome<Unconfirmed>(child_store.end_all("ann"));

    if (read_thread_and_signal_status() != before)
      throw std::runtime_error(before + read_thread_and_signal_status());
    fflush(nullptr);
  });
  BOOST_TEST(wait_until([&] { return std::filesystem::exists(temp_directory.get_path("ready")); }));
  for (Memcached& node : nodes) node.kill();
  BOOST_TEST(wait_for_success(child));
  BOOST_TEST(read_file(output) == "");
}

// The nodes are unresponsive until every call has returned, so only a timeout can end a call.
BOOST_AUTO_TEST_CASE(all_nodes_hung_makes_every_call_time_out) {
  const LoggedInUser ann = log_in({"ann"});
  const LoggedInUser bob = log_in({"bob"});
  for (Memcached& node : nodes) node.pause();

  // One store per call; otherwise the first call would open the circuit breakers for the others.
  const auto make_store = [&] { return make_short_timeout_store(); };
  BOOST_TEST(is_outcome<Unavailable>(make_store().check(ann.cookie)));
  BOOST_TEST(is_outcome<Unavailable>(make_store().list("ann")));
  BOOST_TEST(is_outcome<Unavailable>(make_store().get(ann.session, "cart")));
  BOOST_TEST(is_outcome<Unavailable>(make_store().set(ann.session, "cart", "pears")));
  BOOST_TEST(is_outcome<Unavailable>(make_store().log_in({.cookie = bob.cookie}, {"bob"})));
  BOOST_TEST(is_outcome<LogoutUnconfirmed>(make_store().log_out({.cookie = bob.cookie})));
  BOOST_TEST(is_outcome<Unconfirmed>(make_store().end(bob.session)));
  BOOST_TEST(is_outcome<Unconfirmed>(make_store().end_all("bob")));

  for (Memcached& node : nodes) node.resume();
  BOOST_TEST(is_outcome<Session>(Store(options).check(ann.cookie)));
}

BOOST_AUTO_TEST_CASE(session_lifecycle_succeeds_with_one_node_hung) {
  options.timeout = std::chrono::seconds(4);
  nodes[1].pause();
  BOOST_CHECK_NO_THROW(run_session_lifecycle(Store(options), "ann"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
