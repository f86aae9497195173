#include "core/input/files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <thread>

#include "core/error.h"
#include "core/input/block_reader.h"

namespace orrery {
namespace fs = std::filesystem;
namespace {

// Returns false, with errno set, on failure.
bool write_in_place(const fs::path& path, std::string_view contents) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  if (file == nullptr) return false;
  const bool written = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
  return std::fclose(file) == 0 && written;
}

// What a link points to need not exist yet.
fs::path past_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code ignored;
  for (int links = 0; fs::is_symlink(path, ignored); ++links) {
    if (links == most_links) throw InputError(path.string() + ": cannot write: its links form a loop.");
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

// A name that no other process or thread writes to.
fs::path draft_of(const fs::path& target) {
  const std::size_t thread = std::hash<std::thread::id>()(std::this_thread::get_id());
  return fmt::format("{}.{}-{:x}.part", target.string(), getpid(), thread);
}

}  // namespace

void read_file(const fs::path& path, Bytes limit, std::string& contents) {
  BlockReader file(path);
  const auto refuse = [&] {
    throw InputError(fmt::format("{}: is larger than the limit of {} for such a file.", path.string(), rounded(limit)));
  };
  std::error_code unknown_for_pipes;
  const std::uintmax_t size = fs::file_size(path, unknown_for_pipes);
  if (!unknown_for_pipes && size > static_cast<std::uintmax_t>(limit.count)) refuse();
  contents.clear();
  if (!unknown_for_pipes) contents.reserve(size);
  while (file.append_to(contents)) {
    if (std::ssize(contents) > limit.count) refuse();
  }
}

std::string read_file(const fs::path& path, Bytes limit) {
  std::string contents;
  read_file(path, limit, contents);
  return contents;
}

void write_file(const fs::path& path, std::string_view contents) {
  std::error_code ignored;
  const bool is_device = fs::exists(path, ignored) && !fs::is_regular_file(path, ignored);
  const fs::path target = is_device ? path : past_links(path);
  const fs::path draft = is_device ? path : draft_of(target);
  if (write_in_place(draft, contents)) {
    if (is_device) return;
    if (const fs::file_status old = fs::status(target, ignored); fs::exists(old))
      fs::permissions(draft, old.permissions(), ignored);
    if (std::rename(draft.c_str(), target.c_str()) == 0) return;
  }
  const bool bad_path = errno == ENOENT || errno == EISDIR || errno == ENOTDIR || errno == EACCES;
  const std::string message =
      fmt::format("{}: cannot write: {}.", path.string(), std::generic_category().message(errno));
  if (!is_device) fs::remove(draft, ignored);
  if (bad_path) throw InputError(message);
  throw std::runtime_error(message);
}

}  // namespace orrery
