#include "tests/support/files.h"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <system_error>

namespace sessiongate::test {
namespace {

namespace fs = std::filesystem;

constexpr auto kWorldReadable = static_cast<fs::perms>(0755);

// Sets mode 0755 regardless of the umask.
void create_readable_directories(const fs::path& directory) {
  if (fs::exists(directory)) return;
  create_readable_directories(directory.parent_path());
  fs::create_directory(directory);
  fs::permissions(directory, kWorldReadable);
}

}  // namespace

// Not under $TMPDIR, which may be private, or too long for the path of a unix socket.
TempDir::TempDir() : path_("/tmp/sessiongate-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), path_);
  }
  fs::permissions(path_, kWorldReadable);
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TempDir::get_path(std::string_view name) const {
  return path_ + "/" + std::string(name);
}

std::string TempDir::write(std::string_view name, std::string_view content, unsigned mode) {
  const fs::path file = get_path(name);
  create_readable_directories(file.parent_path());
  if (!(std::ofstream(file, std::ios::binary) << content << std::flush)) {
    throw std::runtime_error("cannot write " + file.string());
  }
  fs::permissions(file, static_cast<fs::perms>(mode));
  return file;
}

std::string TempDir::copy(const std::string& source, std::string_view name) {
  const fs::path target = get_path(name);
  if (fs::is_directory(source)) {
    create_readable_directories(target);
    for (const auto& entry : fs::directory_iterator(source)) {
      copy(entry.path(), (fs::path(name) / entry.path().filename()).string());
    }
  } else {
    create_readable_directories(target.parent_path());
    fs::copy_file(source, target, fs::copy_options::overwrite_existing);
    fs::permissions(target, kWorldReadable);
  }
  return target;
}

std::string read_file(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

std::string get_source_path(std::string_view name) {
  if (!fs::exists("tests/tests.mk")) throw std::runtime_error("run tests from the checkout's root");
  return fs::current_path() / name;
}

std::string get_build_path(std::string_view name) {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / name;
}

}  // namespace sessiongate::test
