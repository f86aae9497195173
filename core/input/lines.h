#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/input/files.h"

namespace orrery {

std::string_view without_byte_order_mark(std::string_view text);

// As `read_file`, less any byte-order mark. Throws an InputError for UTF-16 and other files that are not plain text.
std::string read_text(const std::filesystem::path& path, Bytes limit = max_settings_size);

// A sentence, after a space, on what a parser's own message would not name: curly quotes, say. Empty if there is none.
std::string_view likely_damage(std::string_view text);

// What lies between spaces, tabs and no-break spaces.
std::vector<std::string_view> words_of(std::string_view line);

// Walks through a text, which must outlive it. A line ends in LF, CRLF or CR.
class Lines {
 public:
  Lines(std::string_view text, std::string file) : rest_(text), file_(std::move(file)) {}

  // Returns false after the last line. Throws an InputError for one past the limit of length.
  bool next();
  [[nodiscard]] std::string_view line() const { return line_; }
  [[nodiscard]] int number() const { return number_; }  // from 1

 private:
  std::string_view rest_;
  std::string file_;
  std::string_view line_;
  int number_ = 0;
};

}  // namespace orrery
