#include "lib/base/text_file.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <system_error>

#include "lib/base/text.h"
#include "sessiongate/options.h"

namespace sessiongate {

std::string read_binary_file(const std::string& path) {
  std::string text;
  try {
    std::ifstream file;
    file.exceptions(std::ios::failbit);
    file.open(path, std::ios::binary);
    text.assign(std::istreambuf_iterator<char>(file), {});
  } catch (const std::ios::failure&) {
    throw ConfigError("cannot read " + path + ": " + std::generic_category().message(errno));
  }
  return text;
}

std::string read_text_file(const std::string& path) {
  std::string text = read_binary_file(path);
  if (text.find('\0') != std::string::npos) {
    throw ConfigError(path + " is UTF-16 or binary; save it as UTF-8");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  // Only in a file without LF line endings: elsewhere a stray CR could split a comment in two.
  if (trim(text).find('\n') == std::string_view::npos) {
    std::ranges::replace(text, '\r', '\n');
  }
  return text;
}

}  // namespace sessiongate
