#include "tests/simulation/server.h"

#include <utility>

namespace sessiongate::simulation {

void Server::kill() {
  flush();
  alive_ = false;
  ++incarnation_;
  last_cas_ = 0;
  resume();
}

void Server::restart() {
  kill();
  start();
}

void Server::resume() {
  hung_ = false;
  for (std::function<void()>& work : std::exchange(backlog_, {})) {
    scheduler_.schedule_after(scheduler_.sample_duration({}, std::chrono::milliseconds(1)),
                              std::move(work));
  }
}

void Server::flush() {
  entries_.clear();
  history_.data_loss_times.push_back(scheduler_.get_time());
}

void Server::evict(const std::string& key) {
  entries_.erase(key);
  history_.data_loss_times.push_back(scheduler_.get_time());
}

void Server::run_or_enqueue(std::function<void()> work) {
  if (hung_) {
    backlog_.push_back(std::move(work));
  } else {
    work();
  }
}

void Server::apply_write(const Write& write, Duration sent_at) {
  const std::optional<Item> existing = get_item(write.key);
  const std::string key(write.key);
  if (write.verb == Write::Verb::kDelete) {
    entries_.erase(key);
    return;
  }
  if (key == rejected_key_ || (write.verb == Write::Verb::kAdd && existing)) return;
  if (write.verb == Write::Verb::kCas && (!existing || existing->cas != write.cas)) return;
  // The earliest time at which memcached may expire it.
  entries_[key] = {.item = {.value = std::string(write.value), .cas = ++last_cas_},
                   .expires = scheduler_.get_time() + write.ttl - std::chrono::seconds(2)};
  history_.writes.push_back({key, write.verb, sent_at, scheduler_.get_time()});
}

std::optional<Item> Server::get_item(std::string_view key) {
  const auto found = entries_.find(key);
  if (found == entries_.end() || found->second.expires <= scheduler_.get_time())
    return std::nullopt;
  return found->second.item;
}

std::vector<std::string> Server::get_keys() const {
  std::vector<std::string> all;
  for (const auto& [key, entry] : entries_) {
    if (entry.expires > scheduler_.get_time()) all.push_back(key);
  }
  return all;
}

}  // namespace sessiongate::simulation
