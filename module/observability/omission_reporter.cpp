#include "module/observability/omission_reporter.h"

#include "module/base/log.h"
#include "module/base/periodic_task.h"
#include "module/observability/audit.h"

namespace sessiongate {
namespace {

constexpr std::chrono::seconds kSamplingInterval{5};

void report_omissions() {
  audit::report_omitted_events();
  log::report_omitted_lines();
}

}  // namespace

OmissionReporter::OmissionReporter()
    : thread_(start_periodic_thread("reporting omitted log lines", [](const std::stop_token&) {
        report_omissions();
        return kSamplingInterval;
      })) {}

OmissionReporter::~OmissionReporter() { report_omissions(); }

}  // namespace sessiongate
