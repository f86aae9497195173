#include "study/export/draft.h"

#include <fmt/core.h>
#include <unistd.h>

#include <thread>

#include <vector>

#include "core/error.h"
#include "core/input/files.h"
#include "core/text.h"

namespace orrery::study {
namespace fs = std::filesystem;
namespace {

const std::string export_mark = "# Written by orrery export, which replaces this file, the traces and groups.json.\n";

std::vector<fs::path> exported_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename().string();
    const std::vector<std::string> parts = split(name, '.');
    const bool is_trace = parts.size() == 3 && parts[0] == "trace" && parse_integer(parts[1]) && parts[2] == "et";
    if (is_trace || name == "scenario.yaml" || name == "groups.json") files.push_back(entry.path());
  }
  return files;
}

// Its own for each thread of each process.
std::string draft_name() {
  return fmt::format(".export.{}-{:x}.part", getpid(), std::hash<std::thread::id>()(std::this_thread::get_id()));
}

}  // namespace

Draft::Draft(fs::path folder) : folder_(std::move(folder)), path_(folder_ / draft_name()) {
  const fs::path scenario = folder_ / "scenario.yaml";
  if (const std::vector<fs::path> files = exported_files(folder_);
      !files.empty() && !(fs::exists(scenario) && read_file(scenario).starts_with(export_mark))) {
    throw InputError(files.front().string() +
                     ": is not from an earlier export, and would be replaced. Name another folder.");
  }
  std::error_code error;
  fs::create_directories(path_, error);
  if (error) throw InputError(fmt::format("{}: cannot make the folder: {}.", folder_.string(), error.message()));
}

Draft::~Draft() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void Draft::publish(const std::string& scenario) const {
  write_file(path_ / "scenario", export_mark + scenario);
  write_file(folder_ / "scenario.yaml", export_mark + "# The export did not finish. Run it again.\n");
  for (const fs::path& file : exported_files(folder_)) {
    if (file.filename() != "scenario.yaml") fs::remove(file);
  }
  for (const fs::path& file : exported_files(path_)) fs::rename(file, folder_ / file.filename());
  fs::rename(path_ / "scenario", folder_ / "scenario.yaml");
}

}  // namespace orrery::study
