#include "report/sweep_file.h"

#include <fmt/core.h>
#include <sys/file.h>

#include <cerrno>
#include <system_error>

#include "core/input/files.h"
#include "core/text.h"

namespace orrery::report {
namespace {

constexpr Bytes max_csv_size = 4_GiB;

std::optional<SweepTable> read_table(const std::string& path) {
  return SweepTable::from_csv(read_file(path, max_csv_size), path);
}

// A pipe or a device can be neither read back nor replaced, so it gets the whole table at the end.
bool is_stream(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_other(path, absent);
}

}  // namespace

SweepFile::SweepFile(std::string path, SweepTable empty, bool overwrite)
    : path_(std::move(path)), table_(std::move(empty)) {
  if (path_.empty() || is_stream(path_)) return;
  open();
  if (!overwrite) resume();
  rewrite();
}

void SweepFile::open() {
  file_.reset(std::fopen(path_.c_str(), "abe"));
  if (!file_) throw InputError(fmt::format("{}: cannot write: {}.", path_, std::generic_category().message(errno)));
  // Some cluster file systems have no locks, which is no reason to stop.
  if (flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw InputError(fmt::format("{}: another sweep is writing to it. Give each shard a file of its own.", path_));
}

void SweepFile::resume() {
  const char* const advice = "Write to another file, or overwrite this one (--overwrite).";
  std::optional<SweepTable> earlier;
  try {
    earlier = read_table(path_);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} {}", error.what(), advice));
  }
  if (!earlier) return;
  if (earlier->is_same_sweep(table_)) {
    table_ = std::move(*earlier);
  } else if (earlier->errors().size() < earlier->rows()) {
    throw InputError(
        fmt::format("{}: cannot resume, as the scenario, a file that it names or Orrery's version has changed since "
                    "its {} written. {}",
                    path_, earlier->rows() == 1 ? "row was" : "rows were", advice));
  }
}

void SweepFile::rewrite() {
  write_file(path_, table_.to_csv());
  file_.reset();
  open();
  columns_written_ = table_.columns().size();
}

void SweepFile::add(const Value& row) {
  const auto point = static_cast<std::size_t>(parse_integer(row.find("point")->text()).value());
  if (table_.has(point)) return;
  table_.add(row);
  if (!file_) return;
  if (table_.columns().size() != columns_written_) {
    rewrite();
    return;
  }
  const std::string line = table_.csv_row(point);
  if (std::fwrite(line.data(), 1, line.size(), file_.get()) == line.size() && std::fflush(file_.get()) == 0) return;
  const std::string cause = std::generic_category().message(errno);
  file_.reset();  // no row may follow one that was cut short
  throw std::runtime_error(
      fmt::format("{}: cannot write: {}. The rows so far are kept; run the sweep again to resume.", path_, cause));
}

void SweepFile::close() {
  if (!path_.empty()) write_file(path_, table_.to_csv());
  file_.reset();
}

SweepTable merge_sweep_files(std::span<const std::string> paths) {
  std::optional<SweepTable> all;
  for (const std::string& path : paths) {
    std::optional<SweepTable> part = read_table(path);
    if (!part) continue;
    if (!all) {
      all = std::move(part);
    } else if (all->is_same_sweep(*part)) {
      all->add(*part);
    } else {
      throw InputError(
          fmt::format("{}: is not from the same sweep as the files before it. Run it again with the "
                      "same scenario, files and version of Orrery.",
                      path));
    }
  }
  if (!all) throw InputError("none of these files holds a row.");
  return std::move(*all);
}

}  // namespace orrery::report
