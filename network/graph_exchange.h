#pragma once

#include <optional>
#include <span>

#include "network/fabric.h"
#include "network/path_finder.h"

namespace orrery::network {

// Where a vertex joins the graph that is searched.
struct Attachment {
  struct OwnLink {
    LinkId id = 0;
    Time latency;
  };

  Index anchor = no_index;  // the vertex itself, or a host's switch
  bool is_host = false;
  OwnLink up{};
  OwnLink down{};
};

// Adds the load of an exchange among `ports`, spread over all equal paths, and returns its longest latency, or nothing
// if some pair has no path. `attachments` is by vertex, and the finder's vertices are the anchors.
std::optional<Time> spread_exchange(std::span<const Attachment> attachments, PathFinder& finder,
                                    std::span<const Port> ports, Outlet out);

}  // namespace orrery::network
