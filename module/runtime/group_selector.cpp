#include "module/runtime/group_selector.h"

#include <algorithm>
#include <set>

#include "lib/base/text.h"
#include "lib/base/user_name.h"
#include "lib/session/group_membership.h"
#include "lib/session/identity.h"
#include "module/base/log.h"

namespace sessiongate {
namespace {

// Including its name, the header stays below Apache's line limit of 8,190 bytes.
constexpr std::size_t kMaxHeaderBytes = 8000;
// An assertion with this many bytes of groups and maximal other claims also stays below it.
constexpr std::size_t kMaxClaimBytes = 4000;
constexpr std::size_t kMaxCacheEntries = 4096;

// On truncation, groups are kept in this order.
enum class Priority : std::uint8_t { kNamedByApp, kMatchedByGlob, kNamedByOtherApp, kUnnamed };

// Includes the separator and, in an assertion, JSON's quotes and escapes.
std::size_t get_encoded_size(const App& app, std::string_view group) {
  if (!app.assertion_enabled) return group.size() + 1;
  return group.size() + 3 + std::ranges::count(group, '"') + std::ranges::count(group, '\\');
}

void insert_rule_groups(const App& app, std::set<std::string>& folded_names) {
  for (const Rule& rule : app.policy.rules) {
    for (const std::string& entry : rule.subjects.get_entries()) {
      if (entry.starts_with('@'))
        folded_names.insert(fold_name(encode_group_name(entry.substr(1))));
    }
  }
}

std::multimap<Priority, std::string> prioritize_groups(const GateConfig& config, const App& app,
                                                       const std::vector<std::string>& groups,
                                                       std::vector<std::string> globs) {
  std::erase(globs, "*");
  std::set<std::string> named_by_app;
  insert_rule_groups(app, named_by_app);
  for (const std::string& glob : globs) named_by_app.insert(fold_name(glob));
  std::set<std::string> named_by_any_app;
  for (const auto& [name, other] : config.apps) insert_rule_groups(other, named_by_any_app);

  const auto get_priority = [&](const std::string& group) {
    const std::string folded = fold_name(group);
    if (named_by_app.contains(folded)) return Priority::kNamedByApp;
    if (matches_any_glob(globs, group)) return Priority::kMatchedByGlob;
    return named_by_any_app.contains(folded) ? Priority::kNamedByOtherApp : Priority::kUnnamed;
  };
  std::multimap<Priority, std::string> prioritized;
  for (const std::string& group : groups) prioritized.emplace(get_priority(group), group);
  return prioritized;
}

}  // namespace

SelectedGroups GroupSelector::select_groups(const App& app, const Session& session) {
  const std::string_view groups = session.groups();
  const bool is_short = groups.size() <= GroupIndex::kMaxScannedBytes;
  if (!app.pass_groups && (app.assertion_enabled ? is_short : groups.size() <= kMaxHeaderBytes)) {
    return {std::string(groups)};
  }
  if (is_short) return compute_selection(app, session);

  const std::pair key(&app, get_group_index(session).get_digest());
  std::unique_lock lock(mutex_);
  if (const auto cached = cache_.find(key); cached != cache_.end()) return cached->second;
  lock.unlock();
  SelectedGroups selected = compute_selection(app, session);
  lock.lock();
  if (cache_.size() >= kMaxCacheEntries) cache_.clear();
  if (cache_.emplace(key, selected).second && selected.truncated) {
    log::warning(
        "app.{} receives only {} of the {} groups of {:?}, to fit a header; list those that it "
        "needs in pass_groups",
        app.name, std::ranges::count(selected.list, ',') + 1, std::ranges::count(groups, ',') + 1,
        session.user());
  }
  return selected;
}

SelectedGroups GroupSelector::compute_selection(const App& app, const Session& session) const {
  std::vector<std::string> groups = session.identity().groups;
  std::vector<std::string> globs;
  if (app.pass_groups) {
    std::ranges::transform(*app.pass_groups, std::back_inserter(globs), encode_group_name);
    std::erase_if(groups,
                  [&](const std::string& group) { return !matches_any_glob(globs, group); });
  }
  const std::size_t max_bytes = app.assertion_enabled ? kMaxClaimBytes : kMaxHeaderBytes;
  std::size_t total_bytes = 0;
  for (const std::string& group : groups) total_bytes += get_encoded_size(app, group);
  if (total_bytes <= max_bytes + 1) return {join(groups, ",")};  // The last has no separator.

  std::vector<std::string> kept;
  std::size_t kept_bytes = 0;
  for (const auto& [priority, group] : prioritize_groups(config_, app, groups, globs)) {
    kept_bytes += get_encoded_size(app, group);
    // Many apps accept only 8 KB for all headers, so groups that the app does not name get half the
    // limit.
    if (kept_bytes > (priority <= Priority::kMatchedByGlob ? max_bytes : max_bytes / 2)) break;
    kept.push_back(group);
  }
  return {join(kept, ","), true};
}

}  // namespace sessiongate
