#pragma once

#include <thread>

namespace sessiongate {

// Reports the log lines and audit events that were suppressed or lost: at the end of each sampling
// interval, and on destruction.
class OmissionReporter {
 public:
  // Throws std::system_error if its thread cannot start.
  OmissionReporter();
  ~OmissionReporter();
  OmissionReporter(const OmissionReporter&) = delete;
  OmissionReporter& operator=(const OmissionReporter&) = delete;

 private:
  std::jthread thread_;
};

}  // namespace sessiongate
