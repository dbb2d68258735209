#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "lib/config/config_file.h"
#include "module/clients/source_error.h"

namespace sessiongate {

// The server did not respond within the timeout, or no thread was available for the call.
class TimedOut : public SourceDown {
 public:
  using SourceDown::SourceDown;
};

// Reads a section's `timeout`.
[[nodiscard]] std::chrono::seconds read_timeout(const ConfigTable& section);

// Applies a timeout to the calls to one server. Client libraries have no timeout for some steps
// (DNS lookups, handshakes, libpq's queries), so each call runs on its own thread, which can be
// abandoned. Thread-safe.
class TimeoutExecutor {
 public:
  TimeoutExecutor(std::string server, std::chrono::seconds timeout);

  // Throws TimedOut, or what `call` throws. `call` may outlive the caller, so it must own
  // everything it uses. After a timeout, one caller at a time waits for the server and the others
  // fail immediately, so that it cannot exhaust the threads that other sources need.
  template <typename Call>
  [[nodiscard]] std::invoke_result_t<Call> run(Call call) const {
    const auto result = std::make_shared<std::invoke_result_t<Call>>();
    run_with_timeout([result, call = std::move(call)] { *result = call(); });
    return std::move(*result);
  }

 private:
  void run_with_timeout(std::function<void()> call) const;

  struct State;
  std::string server_;
  std::chrono::seconds timeout_;
  std::shared_ptr<State> state_;
};

}  // namespace sessiongate
