#include "cli/outputs.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <set>

#include "cli/terminal.h"
#include "core/input/files.h"
#include "core/text.h"

namespace orrery::cli {
namespace fs = std::filesystem;
namespace {

// "-", or a link such as /dev/stdout.
bool is_standard_output(const std::string& path) {
  struct stat file {};
  struct stat out {};
  std::error_code ignored;
  return path == "-" || (fs::is_symlink(path, ignored) && stat(path.c_str(), &file) == 0 &&
                         fstat(STDOUT_FILENO, &out) == 0 && file.st_dev == out.st_dev && file.st_ino == out.st_ino);
}

void collect_files(const Value& value, std::string_view key, std::set<std::string>& files) {
  const std::shared_ptr<const Source>& source = value.place().source;
  if (source) files.insert(source->name);
  const bool looks_like_path = value.text().find_first_of("./") != std::string::npos && !parse_number(value.text());
  if (looks_like_path || key.ends_with("path") || key.ends_with("file"))
    files.insert((fs::path(source ? source->folder : "") / value.text()).string());
  for (std::size_t i = 0; i < value.items().size(); ++i)
    collect_files(value.items()[i], value.is_map() ? value.keys()[i] : key, files);
}

// A workload names PREFIX.RANK.et by its prefix.
fs::path as_trace_of(const fs::path& prefix, const fs::path& output) {
  const std::string name = output.filename().string();
  const std::string stem = prefix.filename().string() + ".";
  const bool is_trace = name.starts_with(stem) && (name.ends_with(".et") || name.ends_with(".et.gz"));
  return is_trace ? prefix.parent_path() / name : prefix;
}

}  // namespace

void write_output(const std::string& path, std::string_view text) {
  if (is_standard_output(path)) {
    print(text);
  } else {
    write_file(path, text);
  }
}

Outputs::Outputs(std::vector<Output> outputs) {
  std::map<fs::path, std::string> flags;
  for (Output& output : outputs) {
    if (output.path.empty()) continue;
    std::error_code unknown;
    const fs::file_status status = fs::status(output.path, unknown);
    if (is_standard_output(output.path)) output.path = "-";
    if (output.path != "-" && fs::is_other(status)) continue;  // a device or a pipe
    const fs::path real = fs::weakly_canonical(fs::absolute(output.path), unknown);
    if (const auto [first, is_new] = flags.try_emplace(real, output.flag); !is_new) {
      throw InputError(fmt::format("{} and {} both name {}. Give each a file of its own.", first->second, output.flag,
                                   in_quotes(output.path)));
    }
    if (output.path == "-") {
      use_standard_output_ = true;
      continue;
    }
    if (fs::is_directory(status)) throw InputError(output.path + ": cannot write: it is a folder.");
    if (access(real.parent_path().c_str(), W_OK) != 0)
      throw InputError(fmt::format("{}: cannot write: {}.", output.path, std::generic_category().message(errno)));
    if (fs::exists(status)) existing_.push_back(std::move(output));
  }
}

void Outputs::spare_file(const fs::path& input) const {
  for (const Output& output : existing_) {
    if (std::error_code absent; !fs::equivalent(output.path, as_trace_of(input, output.path), absent)) continue;
    throw InputError(
        fmt::format("{} would replace {}, which is an input. Write to another place.", output.flag, output.path));
  }
}

void Outputs::spare_files_of(const Value& document) const {
  std::set<std::string> files;
  if (!existing_.empty()) collect_files(document, "", files);
  for (const std::string& file : files) spare_file(file);
}

}  // namespace orrery::cli
