#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/value.h"

namespace orrery::cli {

// To a file, or to standard output if the path is "-".
void write_output(const std::string& path, std::string_view text);

// Where a command is to write. Checking these before the work starts means that a slip in one flag costs neither the
// work, nor another output, nor an input. Every check throws an InputError.
class Outputs {
 public:
  struct Output {
    std::string flag;
    std::string path;  // empty if it was not asked for
  };

  // No two may be the same, and each must be a file in a folder that can be written to.
  explicit Outputs(std::vector<Output> outputs);

  // None may be this file.
  void spare_file(const std::filesystem::path& input) const;
  // None may be a file that the document came from, or that it names.
  void spare_files_of(const Value& document) const;

  [[nodiscard]] bool use_standard_output() const { return use_standard_output_; }

 private:
  std::vector<Output> existing_;
  bool use_standard_output_ = false;
};

}  // namespace orrery::cli
