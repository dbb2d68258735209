#include "module/base/thread_pool.h"

#include <sys/resource.h>
#include <unistd.h>

#include "module/base/log.h"
#include "module/base/start_thread.h"

namespace sessiongate {

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::jthread& thread : threads_) thread.join();
}

void ThreadPool::start_first_thread() {
  const std::scoped_lock lock(mutex_);
  if (threads_.empty()) add_thread();
}

bool ThreadPool::submit(std::function<void()> job, std::size_t queue_limit) {
  {
    const std::scoped_lock lock(mutex_);
    if (stopping_ || jobs_.size() >= queue_limit) return false;
    if (jobs_.size() >= idle_thread_count_ && threads_.size() < limits_.max_threads) {
      try {
        add_thread();
      } catch (const std::system_error& error) {
        // The log's own pool never reaches this line: its only thread is already running.
        log::error("a thread pool cannot grow: {}", error.what());
        if (threads_.empty()) return false;
      }
    }
    jobs_.push_back(std::move(job));
  }
  changed_.notify_one();
  return true;
}

void ThreadPool::add_thread() {
  // If push_back() failed to allocate, the new jthread's destructor would block in join().
  threads_.reserve(limits_.max_threads);
  threads_.push_back(start_thread("queued jobs", [this] { run_worker(); }));
}

void ThreadPool::run_worker() {
  // On Linux, this sets the priority of the calling thread only.
  setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, getpid()) + limits_.niceness);
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_thread_count_;
    changed_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
    --idle_thread_count_;
    if (jobs_.empty()) return;
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job();
    job = nullptr;
    lock.lock();
  }
}

}  // namespace sessiongate
