#pragma once

#include <atomic>
#include <functional>
#include <memory>

namespace sessiongate {

// Returns a counter that is incremented in the child process at each fork().
[[nodiscard]] const std::atomic<unsigned>& get_fork_count();

// One T per process. A forked child creates its own on first use and leaks the inherited one, whose
// locks may never be released and whose connections the parent still uses. Thread-safe.
template <typename T>
class PerProcess {
 public:
  explicit PerProcess(std::function<std::unique_ptr<T>()> factory)
      : factory_(std::move(factory)), current_(new Instance{fork_count_, factory_()}) {}
  ~PerProcess() {
    if (current_.load()->fork_count == fork_count_) delete current_.load();
  }

  [[nodiscard]] T& get() {
    Instance* instance = current_;
    if (instance->fork_count != fork_count_) [[unlikely]] {
      auto replacement = std::make_unique<Instance>(Instance{fork_count_, factory_()});
      if (current_.compare_exchange_strong(instance, replacement.get()))
        instance = replacement.release();
    }
    return *instance->value;
  }

 private:
  struct Instance {
    unsigned fork_count;
    std::unique_ptr<T> value;
  };

  const std::atomic<unsigned>& fork_count_ = get_fork_count();
  std::function<std::unique_ptr<T>()> factory_;
  std::atomic<Instance*> current_;
};

}  // namespace sessiongate
