#pragma once

#include <string>

namespace sessiongate {

// The side length in modules, including the quiet zone, and the SVG path of the dark modules.
struct QrCode {
  int size;
  std::string path;
};

[[nodiscard]] QrCode draw_qr_code(const std::string& text);

}  // namespace sessiongate
