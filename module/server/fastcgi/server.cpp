#include "module/server/fastcgi/server.h"

#include <ranges>

#include "module/server/fastcgi/event_loop.h"

namespace sessiongate {

FastCgiServer::FastCgiServer(const std::vector<int>& listeners, unsigned thread_count,
                             const HandlerFactory& make_handler) {
  if (FCGX_Init() != 0) throw std::runtime_error("cannot initialise libfcgi");
  // The first loop accepts for all loops, so that keep-alive connections are distributed evenly.
  std::vector<EventLoop*> peers;
  for (unsigned index = 0; index < thread_count; ++index) {
    loops_.push_back(
        std::make_unique<EventLoop>(index == 0 ? listeners : std::vector<int>(), make_handler()));
    peers.push_back(loops_.back().get());
  }
  loops_.front()->set_peers(peers);
  // The accepting loop starts last, so that nothing is accepted if another cannot start.
  for (EventLoop* loop : peers | std::views::reverse) loop->start();
}

FastCgiServer::~FastCgiServer() {
  // In order, so that the accepting loop stops before the loops to which it passes sockets.
  for (auto& loop : loops_) loop.reset();
}

}  // namespace sessiongate
