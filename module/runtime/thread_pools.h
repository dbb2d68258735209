#pragma once

#include "module/base/thread_pool.h"

namespace sessiongate {

// Thread pools for blocking work. Each kind of work has its own pool, so that an overload or a hang
// in one cannot delay another.
struct ThreadPools {
  explicit ThreadPools(unsigned loop_count)
      : store_reads({.max_threads = loop_count, .max_queued_jobs = loop_count}) {}

  // Declared first, and so destroyed last: jobs of `tokens` and `store_reads` submit to it.
  ThreadPool name_lookups{{.max_threads = 4, .max_queued_jobs = 1024}};
  ThreadPool tokens{{.max_threads = 4, .max_queued_jobs = 1024}};
  ThreadPool pages{{.max_threads = 8, .max_queued_jobs = 4096}};
  ThreadPool logins{{.max_threads = 8, .max_queued_jobs = 256, .niceness = 10}};
  ThreadPool providers{{.max_threads = 64, .max_queued_jobs = 256, .niceness = 10}};
  ThreadPool store_reads;
};

}  // namespace sessiongate
