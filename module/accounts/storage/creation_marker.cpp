#include "module/accounts/storage/creation_marker.h"

#include <cstdio>
#include <memory>
#include <tuple>

namespace sessiongate {
namespace {

// Independent of the database name, so that a typo in that name or a move to a server is detected
// too.
constexpr const char* kMarkerFileName = "accounts.created";

constexpr const char* kMarkerFileText =
    "The accounts database has been created. While this file is here, sessiongate will not put an\n"
    "empty one in its place.\n";

}  // namespace

CreationMarker::CreationMarker(const DatabaseSettings& settings,
                               const std::filesystem::path& config_directory) {
  paths_.insert((config_directory / kMarkerFileName).lexically_normal());
  if (settings.dialect == Dialect::kSqlite) {
    paths_.insert(
        std::filesystem::path(settings.name).replace_filename(kMarkerFileName).lexically_normal());
  }
}

std::vector<std::string> CreationMarker::list_existing_paths() const {
  std::vector<std::string> found;
  for (const std::filesystem::path& path : paths_) {
    if (std::error_code error; exists(path, error)) found.push_back(path);
  }
  return found;
}

void CreationMarker::write() const {
  for (const std::filesystem::path& path : paths_) {
    // "x" follows no symlink, which matters when root writes in the service's directory.
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "wxe"), std::fclose);
    if (file) std::ignore = std::fputs(kMarkerFileText, file.get());
  }
}

}  // namespace sessiongate
