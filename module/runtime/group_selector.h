#pragma once

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "lib/encoding/group_index.h"
#include "module/config/gate_config.h"

namespace sessiongate {

struct SelectedGroups {
  std::string list;  // Comma-separated.
  bool truncated = false;
};

// Selects the groups that an app receives: those that match its pass_groups, truncated to a size
// that web servers and apps accept in a header. Thread-safe.
class GroupSelector {
 public:
  explicit GroupSelector(const GateConfig& config) : config_(config) {}

  // `app` is one of the config's apps. Logs a truncation once for each app and list of groups.
  [[nodiscard]] SelectedGroups select_groups(const App& app, const Session& session);

 private:
  [[nodiscard]] SelectedGroups compute_selection(const App& app, const Session& session) const;

  const GateConfig& config_;
  std::mutex mutex_;
  std::map<std::pair<const App*, GroupIndex::Digest>, SelectedGroups> cache_;
};

}  // namespace sessiongate
