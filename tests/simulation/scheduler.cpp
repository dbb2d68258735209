#include "tests/simulation/scheduler.h"

#include <ucontext.h>

#include <array>
#include <utility>

namespace sessiongate::simulation {

struct Scheduler::Fiber {
  using Stack = std::array<char, std::size_t{120} * 1024>;

  std::function<void()> body;
  std::unique_ptr<Stack> stack = std::make_unique_for_overwrite<Stack>();
  ucontext_t context{};
  ucontext_t caller{};
  bool finished = false;
};

namespace {

Scheduler::Fiber* current_fiber = nullptr;

void enter_fiber() {
  current_fiber->body();
  current_fiber->finished = true;
}

void resume_fiber(Scheduler::Fiber* fiber) {
  current_fiber = fiber;
  swapcontext(&fiber->caller, &fiber->context);
  current_fiber = nullptr;
  if (fiber->finished) delete fiber;
}

void suspend_fiber() { swapcontext(&current_fiber->context, &current_fiber->caller); }

}  // namespace

void Scheduler::schedule_after(Duration delay, std::function<void()> event) {
  events_.emplace(now_ + delay, std::move(event));
}

void Scheduler::spawn(std::function<void()> body) {
  auto* const fiber = new Fiber{.body = std::move(body)};
  getcontext(&fiber->context);
  fiber->context.uc_stack = {
      .ss_sp = fiber->stack->data(), .ss_flags = 0, .ss_size = fiber->stack->size()};
  fiber->context.uc_link = &fiber->caller;
  makecontext(&fiber->context, enter_fiber, 0);
  schedule_after(Duration::zero(), [fiber] { resume_fiber(fiber); });
}

void Scheduler::sleep(Duration duration) {
  schedule_after(duration, [fiber = current_fiber] { resume_fiber(fiber); });
  suspend_fiber();
}

bool Scheduler::wait_for_signal(const std::shared_ptr<Signal>& signal, Duration timeout) {
  if (signal->raised) return true;
  signal->waiter = current_fiber;
  schedule_after(timeout, [signal] {
    if (signal->waiter != nullptr) resume_fiber(std::exchange(signal->waiter, nullptr));
  });
  suspend_fiber();
  return signal->raised;
}

void Scheduler::raise_signal(const std::shared_ptr<Signal>& signal) {
  signal->raised = true;
  if (Fiber* const waiter = std::exchange(signal->waiter, nullptr)) {
    schedule_after(Duration::zero(), [waiter] { resume_fiber(waiter); });
  }
}

void Scheduler::run() {
  while (!events_.empty()) {
    const auto event = events_.extract(events_.begin());
    now_ = event.key();
    event.mapped()();
  }
}

}  // namespace sessiongate::simulation
