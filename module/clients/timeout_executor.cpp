#include "module/clients/timeout_executor.h"

#include <csignal>
#include <future>
#include <mutex>

#include "module/base/start_thread.h"

namespace sessiongate {

struct TimeoutExecutor::State {
  [[nodiscard]] bool is_full() const {
    constexpr int kMaxThreads = 64;
    constexpr int kMaxWaitersWhileDegraded = 3;
    return running_count >= kMaxThreads || (is_unresponsive && waiting_count > 0) ||
           (waiting_count >= kMaxWaitersWhileDegraded &&
            std::chrono::steady_clock::now() < degraded_until);
  }

  std::mutex mutex;
  bool is_unresponsive = false;
  // One response does not end the degraded state: a server with a locked table still accepts
  // connections.
  std::chrono::steady_clock::time_point degraded_until;
  int waiting_count = 0;
  int running_count = 0;
};

std::chrono::seconds read_timeout(const ConfigTable& section) {
  return section.get_duration("timeout").value_or(std::chrono::seconds(5));
}

TimeoutExecutor::TimeoutExecutor(std::string server, std::chrono::seconds timeout)
    : server_(std::move(server)), timeout_(timeout), state_(std::make_shared<State>()) {}

void TimeoutExecutor::run_with_timeout(std::function<void()> call) const {
  // libldap writes to connections that the server has closed, even during unbind. SIGPIPE would
  // terminate a CLI command.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::packaged_task<void()> task(std::move(call));
  std::future<void> result = task.get_future();

  std::unique_lock lock(state_->mutex);
  if (state_->is_full()) throw TimedOut(server_ + " is not responding");
  try {
    start_thread(server_, [state = state_, task = std::move(task)]() mutable {
      task();
      const std::scoped_lock finish_lock(state->mutex);
      --state->running_count;
    }).detach();
  } catch (const std::system_error& error) {
    // Callers treat any other SourceDown as a reply from the server, such as a missing table.
    throw TimedOut(error.what());
  }
  ++state_->running_count;
  ++state_->waiting_count;
  lock.unlock();

  const bool responded = result.wait_for(timeout_) == std::future_status::ready;
  lock.lock();
  --state_->waiting_count;
  state_->is_unresponsive = !responded;
  if (!responded) state_->degraded_until = std::chrono::steady_clock::now() + 3 * timeout_;
  lock.unlock();
  if (!responded) throw TimedOut(server_ + " did not respond within " + format_duration(timeout_));
  result.get();
}

}  // namespace sessiongate
