#include "tests/simulation/route.h"

namespace sessiongate::simulation {
namespace {

Duration sample_latency(Scheduler& scheduler) {
  return scheduler.sample_duration(Duration(20),
                                   Duration(scheduler.sample_one_in(10) ? 8000 : 400));
}

// An in-flight request. It is still delivered after its sender has timed out.
struct Message : Scheduler::Signal, std::enable_shared_from_this<Message> {
  Message(Server& destination, Scheduler& event_scheduler, int connection_incarnation)
      : server(destination), scheduler(event_scheduler), incarnation(connection_incarnation) {}

  void deliver_after(Duration delay) {
    scheduler.schedule_after(delay, [self = shared_from_this()] {
      self->server.run_or_enqueue([self] { self->execute_commands(); });
    });
  }

  // Commands of other connections can interleave with those of this request.
  void execute_commands() {
    reset = server.get_incarnation() != incarnation;
    while (!reset && executed_count < request.writes.size() + request.reads.size()) {
      if (executed_count < request.writes.size()) {
        server.apply_write(request.writes[executed_count], sent_at);
      } else {
        reply.push_back(server.get_item(request.reads[reply.size()]));
      }
      ++executed_count;
      if (scheduler.sample_one_in(8)) {
        deliver_after(scheduler.sample_duration({}, Duration(500)));
        return;
      }
    }
    scheduler.schedule_after(reply_delay,
                             [self = shared_from_this()] { self->scheduler.raise_signal(self); });
  }

  Server& server;
  Scheduler& scheduler;
  int incarnation;
  Duration sent_at = scheduler.get_time();
  Duration reply_delay{0};
  std::string bytes;  // What `request` points into.
  NodeRequest request;
  std::size_t executed_count = 0;
  NodeReply reply;
  bool reset = false;
};

void copy_request(const NodeRequest& request, Message& message) {
  message.request = request;
  std::vector<std::string_view*> texts;
  for (Write& write : message.request.writes) texts.insert(texts.end(), {&write.key, &write.value});
  for (std::string_view& key : message.request.reads) texts.push_back(&key);
  for (const std::string_view* text : texts) message.bytes += *text;
  const char* next = message.bytes.data();
  for (std::string_view* text : texts) {
    *text = {next, text->size()};
    next += text->size();
  }
}

}  // namespace

class Route::Connection final : public NodeConnection {
 public:
  explicit Connection(Route& route) : route_(route) {}

  std::optional<NodeFailure> send(const NodeRequest& request, IoTimeouts timeouts) override {
    Scheduler& scheduler = route_.scheduler_;
    if (incarnation_ == 0) {
      if (route_.is_partitioned()) {
        scheduler.sleep(timeouts.idle);
        return NodeFailure{.reason = "no response within the timeout", .timed_out = true};
      }
      if (!route_.server_.is_alive()) return NodeFailure{.reason = "refused"};
      incarnation_ = route_.server_.get_incarnation();
    }
    message_ = std::make_shared<Message>(route_.server_, scheduler, incarnation_);
    copy_request(request, *message_);
    Delay delay = route_.delays_ ? route_.delays_(request) : Delay{};
    if (route_.is_partitioned()) {
      if (scheduler.sample_one_in(2)) return std::nullopt;
      delay.request += route_.partitioned_until_ - scheduler.get_time();
    }
    message_->reply_delay = delay.reply + sample_latency(scheduler);
    message_->deliver_after(delay.request + sample_latency(scheduler));
    return std::nullopt;
  }

  std::optional<NodeFailure> receive(const NodeRequest& /*request*/, NodeReply& reply,
                                     IoTimeouts timeouts) override {
    const bool arrived = route_.scheduler_.wait_for_signal(message_, timeouts.idle);
    if (!arrived || message_->reset) {
      incarnation_ = 0;
      return NodeFailure{.reason = arrived ? "reset" : "no response within the timeout",
                         .timed_out = !arrived};
    }
    reply = std::move(message_->reply);
    return std::nullopt;
  }

 private:
  Route& route_;
  int incarnation_ = 0;  // 0 while not connected.
  std::shared_ptr<Message> message_;
};

std::unique_ptr<NodeConnection> Route::create_connection() {
  return std::make_unique<Connection>(*this);
}

void Route::resolve_address(Duration /*unless_within*/) {
  if (resolve_delay_ > Duration::zero()) scheduler_.sleep(resolve_delay_);
}

std::optional<NodeStatistics> Route::fetch_statistics(Duration /*timeout*/) {
  if (!is_reachable()) return std::nullopt;
  return NodeStatistics{.version = "simulated", .lists_keys = true};
}

Node::ListKeysResult Route::list_keys(std::string_view prefix, const KeyVisitor& visit) {
  scheduler_.sleep(sample_latency(scheduler_));
  if (!is_reachable()) return ListKeysResult::kFailed;
  if (scheduler_.sample_one_in(10)) return ListKeysResult::kBusy;
  for (const std::string_view key : server_.get_keys()) {
    if (key.starts_with(prefix) && !visit(key.substr(prefix.size())))
      return ListKeysResult::kFailed;
  }
  return ListKeysResult::kComplete;
}

}  // namespace sessiongate::simulation
