#include "module/cli/key_rotation/replace_file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <filesystem>

#include "lib/base/unique_fd.h"

namespace sessiongate {
namespace {

void copy_permissions(const std::string& source_path, int target_fd) {
  constexpr const char* kAcl = "system.posix_acl_access";
  struct stat source_status{};
  check_syscall(stat(source_path.c_str(), &source_status), "cannot read " + source_path);
  check_syscall(fchown(target_fd, source_status.st_uid, source_status.st_gid),
                "cannot keep the owner of " + source_path);

  std::string acl(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(source_path.c_str(), kAcl, acl.data(), acl.size());
  if (size > 0) {
    check_syscall(fsetxattr(target_fd, kAcl, acl.data(), size, 0),
                  "cannot keep the ACL of " + source_path);
  } else {
    fremovexattr(target_fd, kAcl);  // Drop an ACL inherited from the directory.
  }
  check_syscall(fchmod(target_fd, source_status.st_mode & ACCESSPERMS),
                "cannot keep the mode of " + source_path);
}

}  // namespace

void replace_file(const std::string& path, std::string_view content) {
  const std::filesystem::path target = std::filesystem::canonical(path);
  const std::string error_context = "cannot replace " + target.string();
  std::string temp_path = target.string() + ".XXXXXX";
  const UniqueFd file(check_syscall(mkostemp(temp_path.data(), O_CLOEXEC), error_context));
  try {
    copy_permissions(target, file.get());
    while (!content.empty()) {
      const ssize_t written = write(file.get(), content.data(), content.size());
      content.remove_prefix(check_syscall(static_cast<int>(written), error_context));
    }
    check_syscall(fsync(file.get()), error_context);
    check_syscall(rename(temp_path.c_str(), target.c_str()), error_context);
  } catch (const std::system_error&) {
    unlink(temp_path.c_str());
    throw;
  }
  const UniqueFd directory(
      check_syscall(open(target.parent_path().c_str(), O_RDONLY | O_CLOEXEC), error_context));
  check_syscall(fsync(directory.get()), error_context);
}

}  // namespace sessiongate
