#include "module/base/log_sampler.h"

namespace sessiongate {

bool LogSampler::accept_line(std::string_view kind, std::string_view origin) {
  const std::size_t origin_hash = std::hash<std::string_view>()(origin);
  const std::scoped_lock lock(mutex_);
  auto entry = counts_by_kind_.find(kind);
  if (entry == counts_by_kind_.end()) entry = counts_by_kind_.emplace(kind, Counts()).first;
  Counts& counts = entry->second;
  if (counts.accepted >= kMaxLinesPerKind ||
      ++counts.accepted_by_origin_hash[origin_hash] > kMaxLinesPerOrigin) {
    ++counts.rejected;
    return false;
  }
  ++counts.accepted;
  return true;
}

std::map<std::string, std::uint64_t> LogSampler::reset_interval() {
  std::map<std::string, std::uint64_t> rejected_by_kind;
  const std::scoped_lock lock(mutex_);
  for (const auto& [kind, counts] : counts_by_kind_) {
    if (counts.rejected > 0) rejected_by_kind.emplace(kind, counts.rejected);
  }
  counts_by_kind_.clear();
  return rejected_by_kind;
}

}  // namespace sessiongate
