#include "core/input/files.h"
#include "tests/fuzz/targets.h"

namespace orrery::test {
namespace {

// The cases are the fuzzer's seeds, and what it has found. Those named refused-* are bad input, and the rest must run.
TEST(FuzzCases, EachRunsOrIsRefusedAsItsNameSays) {
  for (const FuzzTarget& target : fuzz_targets()) {
    const Scratch folder;
    for (const auto& file : std::filesystem::directory_iterator(ORRERY_SOURCE_DIR "/tests/fuzz/cases/" + target.name)) {
      const std::string outcome = target.feed(folder, read_file(file.path()));
      EXPECT_EQ(outcome != "no error", file.path().filename().string().starts_with("refused-"))
          << file.path() << ": " << outcome;
    }
  }
}

}  // namespace
}  // namespace orrery::test
