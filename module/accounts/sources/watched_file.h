#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace sessiongate {

// A text file that other processes edit while it is in use. Not thread-safe.
class WatchedFile {
 public:
  explicit WatchedFile(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] const std::string& get_path() const { return path_; }

  // Returns the contents, or std::nullopt if the file is unchanged since the last call. Editors and
  // htpasswd save in several steps, so it waits until the file stops changing. Throws SourceDown.
  [[nodiscard]] std::optional<std::string> read_if_changed();

 private:
  using Version = std::array<std::int64_t, 5>;
  [[nodiscard]] Version get_version() const;

  std::string path_;
  std::optional<Version> last_read_version_;
  std::optional<Version> debounced_version_;
};

}  // namespace sessiongate
