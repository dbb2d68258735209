#pragma once

#include <csignal>
#include <functional>
#include <thread>

namespace sessiongate {

// While it exists, SIGHUP, SIGINT, SIGQUIT and SIGTERM take effect only after `on_signal` has run
// on a thread of its own. A second signal takes effect at once, as does the first if that thread
// cannot start. Construct it before any other thread starts: they inherit the signal mask.
class SignalWatcher {
 public:
  explicit SignalWatcher(std::function<void()> on_signal);
  ~SignalWatcher();
  SignalWatcher(const SignalWatcher&) = delete;
  SignalWatcher& operator=(const SignalWatcher&) = delete;

 private:
  void wait_for_signal(const std::stop_token& stop) const;
  void restore_mask() const;

  std::function<void()> on_signal_;
  sigset_t signals_{};
  sigset_t previous_mask_{};
  std::jthread thread_;
};

}  // namespace sessiongate
