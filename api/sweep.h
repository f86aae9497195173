#pragma once

// The commands `sweep` and `merge`. See commands.h.

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "api/commands.h"
#include "report/sweep_table.h"

namespace orrery::study {
class Sweep;
}

namespace orrery::api {

// A scenario's sweep, as rows of a table. A front keeps those where it likes: in a file, in memory, or on its way
// from a worker.
class Sweep {
 public:
  explicit Sweep(Value document, Registry registry = Registry::built_in());

  // It reads every file that the sweep names, to tell its rows from another sweep's.
  [[nodiscard]] report::SweepTable empty_table() const;
  // Gives `take` the row of each point as it ends, one at a time.
  void run(std::span<const std::size_t> points, int threads, const std::function<void(const Value& row)>& take,
           const Watch& watch) const;

 private:
  std::shared_ptr<const study::Sweep> sweep_;
};

// A shard reads "I/N". This throws an InputError for any other text.
void check_shard(const std::string& shard);
// The shard's points that have no row yet.
std::vector<std::size_t> missing_points(const report::SweepTable& table, const std::string& shard = "0/1");

// The rows of `files`, and those that the file `out` already holds if there is one.
report::SweepTable merge_sweeps(std::span<const std::string> files, const std::string& out);

// The rows as an HTML page.
std::string sweep_page(const report::SweepTable& table);

}  // namespace orrery::api
