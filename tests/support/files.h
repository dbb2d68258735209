#pragma once

#include <string>
#include <string_view>

namespace sessiongate::test {

// A temporary directory that the destructor removes recursively. It is world-readable, because
// servers started as root switch to another user.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  [[nodiscard]] const std::string& get_path() const { return path_; }
  [[nodiscard]] std::string get_path(std::string_view name) const;

  // Creates missing parent directories. Returns the file's path.
  std::string write(std::string_view name, std::string_view content, unsigned mode = 0644);

  // Copies the file or directory tree `source` to `name`, world-readable. Returns the new path.
  std::string copy(const std::string& source, std::string_view name);

 private:
  std::string path_;
};

// Empty if there is no such file.
[[nodiscard]] std::string read_file(const std::string& path);

// The absolute path of a file of the checkout, such as "nginx/server.conf".
[[nodiscard]] std::string get_source_path(std::string_view name);

// The absolute path of a file in this test's build directory, such as "bin/sessiongate".
[[nodiscard]] std::string get_build_path(std::string_view name);

}  // namespace sessiongate::test
