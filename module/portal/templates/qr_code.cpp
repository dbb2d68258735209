#include "module/portal/templates/qr_code.h"

#include <fmt/core.h>

#include <qrcodegen/qrcodegen.hpp>

namespace sessiongate {

QrCode draw_qr_code(const std::string& text) {
  constexpr int kMargin = 4;  // The quiet zone, which scanners require.
  const auto grid = qrcodegen::QrCode::encodeText(text.c_str(), qrcodegen::QrCode::Ecc::LOW);
  QrCode code{grid.getSize() + 2 * kMargin, {}};
  for (int y = 0; y < grid.getSize(); ++y) {
    for (int x = 0; x < grid.getSize(); ++x) {
      const int start = x;
      while (grid.getModule(x, y)) ++x;  // getModule() returns false out of bounds.
      if (x == start) continue;
      code.path += fmt::format("M{0} {1}h{2}v1h-{2}z", start + kMargin, y + kMargin, x - start);
    }
  }
  return code;
}

}  // namespace sessiongate
