#include "system/fold/free_digits.h"

#include <algorithm>
#include <numeric>

namespace orrery::system {
namespace {

// Follows the digits from the rank, through its position, to its node. `of_node` is where each has got to.
class DigitCutter {
 public:
  explicit DigitCutter(int ranks) { keep({{1, ranks}, {1, ranks}}, 1, ranks, digits_); }

  // Keeps of each digit the part that lies wholly below the boundary, and the part that lies wholly above.
  void cut(int boundary) {
    std::vector<FreeDigit> pieces;
    pieces.reserve(digits_.size() + 1);
    for (const FreeDigit& digit : digits_) {
      const bool is_within_domain = digit.period != FreeDigit{}.period;
      const bool is_below = is_within_domain && boundary % digit.period == 0;
      if (is_within_domain && !is_below && digit.period % boundary != 0) {
        // The boundary falls at another place in each domain.
        keep_below(digit, std::gcd(boundary, digit.period), pieces);
      } else if (is_below || digit.of_node.stride % boundary == 0) {
        pieces.push_back(digit);
      } else {
        keep_below(digit, boundary, pieces);
        keep_above(digit, boundary, pieces);
      }
    }
    digits_ = std::move(pieces);
  }

  void cut_around(Digit digit) {
    if (digit.size == 1) return;
    cut(digit.stride);
    cut(digit.span());
  }

  // The digits have been cut around it.
  void pin(Digit pinned) {
    std::erase_if(digits_, [&](const FreeDigit& digit) { return pinned.covers(digit.of_node.stride); });
  }

  void place(const NodeMap& nodes) {
    for (const NodeMap::Move& move : nodes.moves()) cut_around(move.digit);
    for (FreeDigit& digit : digits_) digit.of_node.stride = nodes.position_of(digit.of_rank.stride);
    if (!nodes.has_gaps()) return;
    cut(nodes.per_domain());
    for (FreeDigit& digit : digits_) {
      if (digit.of_node.stride < nodes.per_domain()) digit.period = nodes.domain();
      digit.of_node.stride = nodes[digit.of_rank.stride];
    }
  }

  std::vector<FreeDigit> take() { return std::move(digits_); }

 private:
  // The piece of `size` values whose stride is `scale` times the digit's.
  static void keep(FreeDigit digit, int scale, int size, std::vector<FreeDigit>& pieces) {
    digit.of_rank = {digit.of_rank.stride * scale, size};
    digit.of_node = {digit.of_node.stride * scale, size};
    if (size > 1) pieces.push_back(digit);
  }

  static void keep_below(const FreeDigit& digit, int boundary, std::vector<FreeDigit>& pieces) {
    const auto [stride, size] = digit.of_node;
    if (boundary % stride == 0) keep(digit, 1, std::gcd(size, boundary / stride), pieces);
  }

  static void keep_above(const FreeDigit& digit, int boundary, std::vector<FreeDigit>& pieces) {
    const auto [stride, size] = digit.of_node;
    const int scale = boundary / std::gcd(stride, boundary);
    if (size % scale == 0) keep(digit, scale, size / scale, pieces);
  }

  std::vector<FreeDigit> digits_;
};

}  // namespace

std::vector<FreeDigit> free_digits(const workload::Job& job, const NodeMap& nodes, const network::Symmetry& network) {
  DigitCutter digits(job.ranks());
  for (const Digit& axis : job.grid.axes) digits.cut_around(axis);
  for (const workload::Family& family : job.groups.families()) {
    digits.cut_around(family.axis);
    if (family.shape != workload::Family::Shape::rows) digits.pin(family.axis);
  }
  digits.place(nodes);
  for (const int boundary : network.boundaries()) {
    if (boundary <= nodes.highest()) digits.cut(boundary);
  }
  for (const Digit& digit : network.pinned()) digits.pin(digit);
  return digits.take();
}

}  // namespace orrery::system
