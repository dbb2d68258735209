#include "module/observability/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <map>

#include "module/base/log.h"

namespace sessiongate::metrics {
namespace {

using prometheus::Counter;
using prometheus::Family;

Family<Counter>& register_counter(prometheus::Registry& registry, const std::string& name,
                                  const std::string& help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

struct Metrics {
  Family<Counter>& add_counter_family(const std::string& name, const std::string& help) {
    return register_counter(registry, name, help);
  }

  prometheus::Registry registry;
  Counter& connections =
      add_counter_family("sessiongate_connections_total", "Connections accepted from web servers")
          .Add({});
  Family<Counter>& checks =
      add_counter_family("sessiongate_checks_total", "Checks, by app and reason");
  prometheus::Histogram& latency =
      prometheus::BuildHistogram()
          .Name("sessiongate_check_seconds")
          .Help("Time from a check's arrival to its decision")
          .Register(registry)
          .Add({}, std::vector{0.00001, 0.0001, 0.001, 0.005, 0.025, 0.1, 0.3, 1.0});
  Family<Counter>& lookups =
      add_counter_family("sessiongate_lookups_total", "Cookies and tokens looked up, by where");
  Counter& memory_lookups = lookups.Add({{"in", "memory"}});
  Counter& store_lookups = lookups.Add({{"in", "store"}});
  Family<Counter>& events = add_counter_family("sessiongate_events_total", "Audit events, by name");
  Counter& lost_events =
      add_counter_family("sessiongate_lost_events_total", "Audit events that could not be written")
          .Add({});
};

// Never destroyed: other threads may still count while the process exits.
Metrics& get_metrics() {
  static Metrics& metrics = *new Metrics();
  return metrics;
}

template <typename Value>
Value& find_or_insert(std::map<std::string, Value, std::less<>>& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? map[std::string(key)] : found->second;
}

}  // namespace

void count_connection() { get_metrics().connections.Increment(); }

void count_authorization(std::string_view app, std::string_view reason,
                         std::chrono::nanoseconds duration) {
  // Cached, because a lookup by labels would cost more than the authorization request.
  thread_local std::map<std::string, std::map<std::string, Counter*, std::less<>>, std::less<>>
      counter_cache;
  Counter*& counter = find_or_insert(find_or_insert(counter_cache, app), reason);
  if (counter == nullptr) {
    counter =
        &get_metrics().checks.Add({{"app", std::string(app)}, {"reason", std::string(reason)}});
  }
  counter->Increment();
  get_metrics().latency.Observe(std::chrono::duration<double>(duration).count());
}

void count_lookup(bool is_cache_hit) {
  (is_cache_hit ? get_metrics().memory_lookups : get_metrics().store_lookups).Increment();
}

void count_event(std::string_view event) {
  get_metrics().events.Add({{"event", std::string(event)}}).Increment();
}

void count_lost_event() { get_metrics().lost_events.Increment(); }

Totals get_totals() {
  return {.connections = static_cast<std::uint64_t>(get_metrics().connections.Value()),
          .checks = get_metrics().latency.Collect().histogram.sample_count};
}

std::string render_exposition(const std::vector<GaugeSample>& gauges) {
  prometheus::Registry current;
  for (const GaugeSample& gauge : gauges) {
    prometheus::Labels labels;
    if (!gauge.node.empty()) labels["node"] = gauge.node;
    prometheus::BuildGauge()
        .Name(gauge.name)
        .Help(gauge.help)
        .Register(current)
        .Add(labels)
        .Set(gauge.value);
  }
  const log::OmittedLines omitted = log::get_omitted_lines();
  register_counter(current, "sessiongate_suppressed_log_lines_total",
                   "Log lines omitted by sampling")
      .Add({})
      .Increment(static_cast<double>(omitted.suppressed));
  register_counter(current, "sessiongate_lost_log_lines_total",
                   "Log lines that could not be written")
      .Add({})
      .Increment(static_cast<double>(omitted.lost));
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(get_metrics().registry.Collect()) +
         serializer.Serialize(current.Collect());
}

}  // namespace sessiongate::metrics
