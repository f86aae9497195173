#pragma once

// What a regular network says of itself, so that a job can be folded on it without a list of its links.
//
// Write a node's number in digits that are cut at each of the network's boundaries. Swapping two values of one digit,
// in every node at once, then turns each route into another route, with the same weights on links of the same kinds.
// Take nodes of 8 accelerators on rails, with 32 nodes to a leaf switch. The boundaries are 8 and 256, and the digits
// are the rail, the node under its leaves, and the set of leaves. An accelerator's port is identified by all three. A
// leaf's uplink serves every value of the second, and is identified by the other two.

#include <vector>

#include "network/fabric.h"

namespace orrery::network {

class Symmetry {
 public:
  // How the copies of a fabric lie among the nodes and the links.
  struct Copies {
    LinkId first_link;
    LinkId links_each;
    Digit port;  // each unit of `port.span()` nodes has copies of its own
    Digit lane;  // and this digit says which of them a node is on
  };

  // A link, as the lowest node that it serves and which of that node's links it is.
  struct Site {
    NodeId node;
    Index family;
    Index which;
  };

  // Innermost first.
  void add(const Copies& copies, const FabricSymmetry& fabric);
  // Names a link that is unlike the rest of its family.
  void add_exception(LinkId link) { exceptions_.push_back(link); }

  // Strides that no digit may straddle.
  [[nodiscard]] std::vector<int> boundaries() const;
  // Digits whose values are not alike, such as the place on a ring.
  [[nodiscard]] const std::vector<Digit>& pinned() const { return pinned_; }
  [[nodiscard]] const std::vector<LinkId>& exceptions() const { return exceptions_; }

  [[nodiscard]] Site site_of(LinkId link) const;
  // Whether nodes that differ in the digit of that stride have different links of the family.
  [[nodiscard]] bool identifies(int stride, Index family) const;

 private:
  struct Layer {
    Copies copies;
    Index first_family;
    Index end_family;
  };
  // In nodes, not ports.
  struct Family {
    LinkFamily links;
    Digit lane;
  };

  std::vector<Layer> layers_;
  std::vector<Family> families_;
  std::vector<Digit> pinned_;
  std::vector<LinkId> exceptions_;
};

}  // namespace orrery::network
