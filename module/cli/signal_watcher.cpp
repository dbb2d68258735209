#include "module/cli/signal_watcher.h"

#include <pthread.h>

#include <system_error>
#include <tuple>
#include <utility>

namespace sessiongate {
namespace {

// Wakes the thread for a stop request. Its default action is to be ignored.
constexpr int kWakeSignal = SIGURG;

bool is_ignored(int signal_number) {
  struct sigaction action{};
  sigaction(signal_number, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

}  // namespace

SignalWatcher::SignalWatcher(std::function<void()> on_signal) : on_signal_(std::move(on_signal)) {
  sigemptyset(&signals_);
  sigaddset(&signals_, kWakeSignal);
  for (const int signal_number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    // sigwait() would also return a signal that is ignored, as SIGHUP is under nohup.
    if (!is_ignored(signal_number)) sigaddset(&signals_, signal_number);
  }
  pthread_sigmask(SIG_BLOCK, &signals_, &previous_mask_);
  try {
    thread_ = std::jthread([this](const std::stop_token& stop) { wait_for_signal(stop); });
  } catch (const std::system_error&) {
    restore_mask();
  }
}

SignalWatcher::~SignalWatcher() {
  if (!thread_.joinable()) return;
  thread_.request_stop();
  pthread_kill(thread_.native_handle(), kWakeSignal);
  thread_.join();
  restore_mask();
}

void SignalWatcher::wait_for_signal(const std::stop_token& stop) const {
  int signal_number = kWakeSignal;
  while (signal_number == kWakeSignal) {
    if (stop.stop_requested()) return;
    sigwait(&signals_, &signal_number);
  }
  restore_mask();
  on_signal_();
  std::ignore = std::raise(signal_number);
}

void SignalWatcher::restore_mask() const { pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr); }

}  // namespace sessiongate
