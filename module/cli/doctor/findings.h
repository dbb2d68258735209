#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace sessiongate {

struct Finding {
  // A warning affects performance or usability. A problem allows unauthorized access or denies
  // authorized access.
  enum Level : std::uint8_t { kOk, kSkipped, kWarning, kProblem };

  Level level;
  std::string code;  // A stable identifier, for scripts.
  std::string text;
  std::string remedy = {};
};

class Findings {
 public:
  void add_ok(std::string code, std::string text) {
    findings_.push_back({Finding::kOk, std::move(code), std::move(text)});
  }
  void add_skipped(std::string code, std::string text) {
    findings_.push_back({Finding::kSkipped, std::move(code), std::move(text)});
  }
  void add_warning(std::string code, std::string text, std::string remedy) {
    findings_.push_back({Finding::kWarning, std::move(code), std::move(text), std::move(remedy)});
  }
  void add_problem(std::string code, std::string text, std::string remedy) {
    findings_.push_back({Finding::kProblem, std::move(code), std::move(text), std::move(remedy)});
  }

  [[nodiscard]] const std::vector<Finding>& get_all() const { return findings_; }

 private:
  std::vector<Finding> findings_;
};

}  // namespace sessiongate
