#include "module/accounts/sources/watched_file.h"

#include <sys/stat.h>

#include <chrono>
#include <thread>

#include "lib/base/text_file.h"
#include "module/clients/source_error.h"
#include "sessiongate/options.h"

namespace sessiongate {
namespace {

constexpr std::chrono::milliseconds kDebounceInterval{50};
constexpr int kMaxAttempts = 20;

}  // namespace

WatchedFile::Version WatchedFile::get_version() const {
  struct stat status{};
  if (stat(path_.c_str(), &status) != 0) return {};
  // Unlike mtime, ctime cannot be set back by a copy.
  return {static_cast<std::int64_t>(status.st_dev), static_cast<std::int64_t>(status.st_ino),
          status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

std::optional<std::string> WatchedFile::read_if_changed() {
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    const Version current_version = get_version();
    if (current_version == last_read_version_) return std::nullopt;
    if (current_version != debounced_version_) {
      std::this_thread::sleep_for(kDebounceInterval);
      debounced_version_ = current_version;
    }
    if (get_version() != current_version) continue;
    try {
      std::string text = read_text_file(path_);
      if (get_version() != current_version) continue;
      last_read_version_ = current_version;
      return text;
    } catch (const ConfigError& error) {
      throw SourceDown(error.what());
    }
  }
  throw SourceDown(path_ + " is still being written");
}

}  // namespace sessiongate
