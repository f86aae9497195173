#include "system/engine/remote_memory.h"

#include <algorithm>

namespace orrery::system {

RemoteAccesses::RemoteAccesses(EngineContext context)
    : context_(context),
      on_end_(context.clock.attach([this](std::uint64_t token) { context_.ops.finish(op_of(token)); })) {}

NodeId RemoteAccesses::unit_of(RankClassId rank) const {
  const Settings& settings = context_.placed.settings;
  const NodeId node = context_.folded.ranks[rank].node;
  switch (settings.remote_memory.value_or(RemoteMemory{}).shared_by) {
    case RemoteMemory::Sharing::accelerator: return node;
    case RemoteMemory::Sharing::host: return node / settings.host.accelerators;
    default: return 0;
  }
}

void RemoteAccesses::queue_requests() {
  std::ranges::stable_sort(requests_, {}, [](const Request& request) { return request.op.rank.number(); });
  for (const Request& request : requests_) {
    Time& free_at = free_at_[unit_of(request.op.rank)];
    free_at = std::max(free_at, context_.clock.now()) + request.duration;
    context_.clock.at(free_at, on_end_, to_token(request.op));
  }
  requests_.clear();
}

}  // namespace orrery::system
