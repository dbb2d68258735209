#include <malloc.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>

#include <algorithm>
#include <csignal>
#include <list>
#include <mutex>

#include "lib/base/text.h"
#include "module/base/log.h"
#include "module/cli/commands.h"
#include "module/observability/omission_reporter.h"
#include "module/server/dispatcher.h"
#include "module/server/fastcgi/server.h"
#include "module/server/maintenance.h"

namespace sessiongate {
namespace {

// Owns the current Runtime, which a reload replaces.
class Service {
 public:
  explicit Service(std::string config_path)
      : config_path_(std::move(config_path)), runtime_(create_runtime()) {
    audit::set_destination(runtime_->config.audit);
    maintenance_threads_ = start_maintenance_threads(*runtime_);
  }

  std::shared_ptr<Runtime> get_runtime() {
    const std::scoped_lock lock(mutex_);
    return runtime_;
  }

  void reload_config() {
    std::shared_ptr<Runtime> runtime = create_runtime();
    if (!has_same_listener_settings(runtime->config, runtime_->config)) {
      log::warning("listen, socket_group and threads change only at a restart");
    }
    std::vector<std::jthread> maintenance_threads = start_maintenance_threads(*runtime);
    {
      const std::scoped_lock lock(mutex_);
      runtime_.swap(runtime);
    }
    maintenance_threads_.swap(maintenance_threads);
    audit::set_destination(runtime_->config.audit);
    // Closing the old Runtime's connections may block, so an event loop must not release the last
    // reference.
    while (runtime.use_count() > 1) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }

 private:
  [[nodiscard]] std::shared_ptr<Runtime> create_runtime() const {
    auto runtime = std::make_shared<Runtime>(GateConfig::load(config_path_));
    runtime->directory.open();
    return runtime;
  }

  static bool has_same_listener_settings(const GateConfig& left, const GateConfig& right) {
    return left.thread_count == right.thread_count && left.socket_group == right.socket_group &&
           std::ranges::equal(left.listen, right.listen, {}, &ListenAddress::text,
                              &ListenAddress::text);
  }

  std::string config_path_;
  std::mutex mutex_;
  std::shared_ptr<Runtime> runtime_;
  std::vector<std::jthread> maintenance_threads_;
};

// Threads inherit the signal mask, so call this before starting any.
sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGPIPE, SIGXFSZ}) {
    sigaddset(&signals, number);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

void raise_open_file_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void reload_config(Service& service) {
  try {
    service.reload_config();
    malloc_trim(0);  // The old Runtime's memory is spread over per-thread arenas.
    log::info("reloaded the config");
  } catch (const std::exception& error) {
    for (std::string_view lines = error.what(); !lines.empty();) {
      log::error("{}", take_until(lines, '\n'));
    }
    log::error("reload failed; the old config stays in use");
  }
}

void run_serve(const Arguments& arguments) {
  const sigset_t signals = block_signals();
  raise_open_file_limit();
  log::write_in_background();
  const OmissionReporter reporter;
  Service service(arguments.config_path);

  const std::list<Listener> listeners = open_listeners(service.get_runtime()->config.listen,
                                                       service.get_runtime()->config.socket_group);
  std::vector<int> sockets(listeners.size());
  std::ranges::transform(listeners, sockets.begin(), &Listener::get_descriptor);
  const unsigned thread_count = service.get_runtime()->config.thread_count;
  ThreadPools thread_pools(thread_count);
  const FastCgiServer server(sockets, thread_count, [&] {
    return std::make_unique<Dispatcher>([&service] { return service.get_runtime(); }, thread_pools);
  });
  for (const ListenAddress& address : service.get_runtime()->config.listen) {
    log::info("listening on {}", address.text);
  }
  sd_notify(0, "READY=1");

  for (int signal = 0; signal != SIGTERM && signal != SIGINT;) {
    sigwait(&signals, &signal);
    if (signal == SIGHUP) reload_config(service);
  }
  sd_notify(0, "STOPPING=1");
  log::info("stopping");
}

}  // namespace

Command make_serve_command() {
  return {"serve",
          "Run the gate in the foreground. SIGHUP reloads; SIGTERM finishes what is in flight.",
          {},
          run_serve};
}

}  // namespace sessiongate
