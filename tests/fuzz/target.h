#pragma once

#include <array>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace sessiongate::fuzz {

// A parser's properties, which must hold for any input. `make fuzz` drives them with libFuzzer, and
// `make test` with seeded mutations.
struct Target {
  const char* name;
  void (*check)(std::string_view input);     // Throws when a property does not hold.
  std::vector<std::string> (*make_seeds)();  // The seed corpus, the same in every run.
};

inline void require(bool condition, const char* property) {
  if (!condition) throw std::logic_error(std::string("not true: ") + property);
}

// Each is in the file of its name, in targets/.
extern const Target kApacheFraming, kCookies, kForms, kGateFraming, kRecords, kReturnAddresses,
    kTokens;

inline constexpr std::array kTargets = {&kApacheFraming, &kCookies,         &kForms, &kGateFraming,
                                        &kRecords,       &kReturnAddresses, &kTokens};

}  // namespace sessiongate::fuzz
