#include "system/engine/chunk_queues.h"

#include <algorithm>
#include <utility>

namespace orrery::system {

Index ChunkQueues::add_logs(Index count) {
  logs_.resize(logs_.size() + count);
  return static_cast<Index>(logs_.size()) - count;
}

Index ChunkQueues::add_queues(Index count, Index first_log) {
  for (Index i = 0; i < count; ++i) {
    Queue& queue = queues_.emplace_back();
    if (first_log != no_index) queue.log = first_log + i;
  }
  return static_cast<Index>(queues_.size()) - count;
}

void ChunkQueues::touch(Index queue) {
  if (!queues_[queue].changed) changed_.push_back(queue);
  queues_[queue].changed = true;
}

void ChunkQueues::push(Index queue, Key key, Index chunk) {
  queues_[queue].waiting.push_back({key, chunk});
  touch(queue);
}

void ChunkQueues::release(Index queue) {
  --queues_[queue].running;
  if (!queues_[queue].waiting.empty()) touch(queue);
}

Index ChunkQueues::take_next(Queue& queue) {
  auto next = std::min_element(queue.waiting.begin(), queue.waiting.end(),
                               [](const Waiting& a, const Waiting& b) { return a.key < b.key; });
  if (queue.log != no_index) {
    std::vector<std::pair<Index, Index>>& log = logs_[queue.log];
    if (queue.followed == log.size()) log.emplace_back(next->key.sequence, next->key.visit);
    next = std::ranges::find(queue.waiting, log[queue.followed],
                             [](const Waiting& one) { return std::pair(one.key.sequence, one.key.visit); });
    if (next == queue.waiting.end()) return no_index;
    ++queue.followed;
  }
  const Index chunk = next->chunk;
  *next = queue.waiting.back();
  queue.waiting.pop_back();
  return chunk;
}

void ChunkQueues::dispatch(const std::function<void(Index)>& start) {
  // NOLINTNEXTLINE(modernize-loop-convert): starting a chunk can lengthen the list
  for (std::size_t i = 0; i < changed_.size(); ++i) {
    Queue& queue = queues_[changed_[i]];
    while (queue.running < capacity_ && !queue.waiting.empty()) {
      const Index chunk = take_next(queue);
      if (chunk == no_index) break;
      ++queue.running;
      start(chunk);
    }
    queue.changed = false;
  }
  changed_.clear();
}

}  // namespace orrery::system
