#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "core/units.h"

namespace orrery {

inline constexpr Bytes max_settings_size = 64_MiB;

// Replaces `contents` with the file's bytes, unpacked if it is gzipped. Passing the same string again saves allocation.
// Throws an InputError if the file cannot be read whole, or unpacks to more than `limit`.
void read_file(const std::filesystem::path& path, Bytes limit, std::string& contents);
std::string read_file(const std::filesystem::path& path, Bytes limit = max_settings_size);

// The file appears whole or not at all.
void write_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace orrery
