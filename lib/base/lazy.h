#pragma once

#include <atomic>
#include <memory>

namespace sessiongate {

// A value that is computed on first use. Thread-safe and lock-free: threads that race each compute
// it, and one result is kept. A copy starts empty, so the value may point into its owner.
template <typename T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy& /*other*/) noexcept {}
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  template <typename Compute>
  const T& get(Compute compute) const {
    const T* existing = value_.load(std::memory_order_acquire);
    if (existing != nullptr) return *existing;
    auto computed = std::make_unique<const T>(compute());
    return value_.compare_exchange_strong(existing, computed.get()) ? *computed.release()
                                                                    : *existing;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

}  // namespace sessiongate
