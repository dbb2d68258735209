#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace sessiongate {

// A bounded job queue, served by up to Limits::max_threads threads that start on demand.
class ThreadPool {
 public:
  struct Limits {
    std::size_t max_threads;
    std::size_t max_queued_jobs;
    int niceness = 0;  // A positive value lowers the threads' CPU priority.
  };

  explicit ThreadPool(Limits limits) : limits_(limits) {}

  // Finishes the jobs that were accepted.
  ~ThreadPool();

  // For a pool that must keep working when the system runs out of threads. Does nothing if the pool
  // has a thread. Throws std::system_error.
  void start_first_thread();

  // Returns false if the queue is full, or if the pool has no thread and cannot start one. The job
  // must not throw.
  [[nodiscard]] bool submit(std::function<void()> job) {
    return submit(std::move(job), limits_.max_queued_jobs);
  }
  // As above, with `queue_limit` instead of Limits::max_queued_jobs.
  [[nodiscard]] bool submit(std::function<void()> job, std::size_t queue_limit);

 private:
  void add_thread();
  void run_worker();

  const Limits limits_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;
  std::size_t idle_thread_count_ = 0;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace sessiongate
