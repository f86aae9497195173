// Files as people type and save them give the clean file's result, or an error that names the cause.

#include <zlib.h>

#include "core/input/documents.h"
#include "core/input/files.h"
#include "core/input/lines.h"
#include "network/link_list.h"
#include "scenario/document.h"
#include "study/run/run.h"
#include "tests/support/scenarios.h"

namespace orrery::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A ring all-reduce between two ranks sends the whole array: 1 ms.
const std::string clean = R"(# two ranks
accelerators: 2
workload: {kind: collective, op: all_reduce, size: 1MB}
network: {tiers: [{name: all, kind: switch, bandwidth: 1GB/s}]}
system:
  collectives: {default: ring}
)";

std::string repeated(const std::string& text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

TEST(AsTyped, WhatYamlReadsAsAKeyWithNoValueIsChecked) {
  EXPECT_THAT(error_of(clean + "  device: {cores: 1,024}"), HasSubstr("If it is the end of a number"));
  EXPECT_THAT(error_of(clean + "  device: {cores 8}"), HasSubstr("a colon, a space and the value"));
  EXPECT_THAT(error_of(clean + "  device: {name: big, fast}"), HasSubstr("unknown key \"system.device.fast\""));
  EXPECT_THAT(error_of(clean, {"network.tiers.all.latancy=null", "network.tiers.all.latancy=null"}),
              HasSubstr("Did you mean latency?"));
  EXPECT_THAT(run(clean + "  jitter:\nsweep: null", {"network.tiers.all.latency=null"}).step_time, near(1_ms));
  // These are keys of other kinds.
  EXPECT_THAT(run(clean, {"network.tiers.all.oversubscription=null", "workload.parallel=null"}).step_time, near(1_ms));
}

TEST(AsTyped, SeparatorsInNumbersAreNotGuessedAt) {
  EXPECT_THAT(error_of(clean, {"accelerators=2.000"}), HasSubstr("a decimal or a count of thousands"));
  EXPECT_THAT(error_of(clean + "  placement: {accelerators: [1,000]}"), HasSubstr("the end of a larger number"));
  EXPECT_THAT(run(clean, {"accelerators=2.0"}).step_time, near(1_ms));
  EXPECT_THAT(run(clean, {"accelerators=002"}).step_time, near(1_ms));
}

TEST(AsTyped, SlipsInYamlAreNamed) {
  EXPECT_THAT(error_of(clean + "  device:\n    name: \"mine\n  jitter: 0.5\n"),
              HasSubstr("mark on line 8 is never closed"));
  EXPECT_THAT(error_of("accelerators = 2\nworkload: {}\n"), HasSubstr("On line 1, write a key, a colon"));
  EXPECT_THAT(error_of(R"(include: "C:\Users\me.yaml")"), HasSubstr("write paths with /"));
  EXPECT_THAT(error_of(clean + "system.jitter: 0.1"), HasSubstr("Here keys nest"));
}

TEST(AsTyped, YamlMayEndItsLinesInCrAndMergeMaps) {
  std::string old_mac = clean;
  std::ranges::replace(old_mac, '\n', '\r');
  EXPECT_THAT(run(old_mac).step_time, near(1_ms));
  EXPECT_EQ(to_json(*parse_yaml("a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}", {}).find("b")),
            to_json(Value::map({{"y", 3}, {"x", 1}})));
}

TEST(AsTyped, SlipsInJsonAreNamed) {
  const Scratch folder;
  const auto error = [&](const std::string& text) {
    return error_of([&] { read_json(folder.write("a.json", text)); });
  };
  EXPECT_THAT(error("{\"a\": 1,\n}"), HasSubstr("Delete the comma"));
  EXPECT_THAT(error("{\u201Ca\u201D: 1}"), HasSubstr("curly quotes"));
  EXPECT_THAT(error({"\xFF\xFE{\0}\0", 6}), HasSubstr("is UTF-16"));
  EXPECT_THAT(error("version https://git-lfs.github.com/spec/v1\n"), HasSubstr("git lfs pull"));
}

TEST(AsTyped, LinesEndInAnyWayAndWordsPartAtAnySpace) {
  std::vector<std::string_view> all;
  for (Lines lines("a\r\n\rb\nc", "file"); lines.next();) all.push_back(lines.line());
  EXPECT_THAT(all, ElementsAre("a", "", "b", "c"));
  EXPECT_THAT(words_of(" a\t\u00A0bc\u00A0d\u00A0"), ElementsAre("a", "bc", "d"));
}

TEST(AsTyped, NotesMayFollowLinksAndLayers) {
  const Scratch folder;
  const std::string links = "3 1 2\r2\r0 2 1Gbps 1us 0\r1 2 1Gbps 1us 0\r\rFirst line: nodes, switches, links\r";
  EXPECT_EQ(network::read_link_list(folder.write("links.txt", links)).entries.size(), 2);
  // Forward and the weights' gradient, of the one layer that is not commented out.
  const std::string row = "a -1 1000 NONE 0 0 NONE 0 3000 NONE 0 0";
  const std::string table =
      "# mine\nHYBRID_TRANSFORMER MODEL_PARALLEL_NPU_GROUP = 2\n1\n#x" + row + "\n" + row + " # it";
  EXPECT_EQ(run(clean, {"workload={kind: text, path: " + folder.write("table.txt", table) + "}"}).step_time, 4_us);
}

TEST(Limits, AJobCannotIncludeItself) {
  const Scratch folder;
  const std::string file =
      folder.write("loop.yaml", "workload: {kind: jobs, jobs: [{name: a, accelerators: 1, include: loop.yaml}]}");
  EXPECT_THAT(error_of([&] { scenario::read_scenario(scenario::load_document(file)); }), HasSubstr("jobs do not nest"));
}

TEST(Limits, AFileThatUnpacksAThousandfoldIsRefused) {
  const Scratch folder;
  const std::string zeros(1 << 20, '\0');
  gzFile file = gzopen(folder.path("t.0.et").c_str(), "wbR");
  for (int mebibytes = 0; mebibytes < 70; ++mebibytes) gzwrite(file, zeros.data(), static_cast<unsigned>(zeros.size()));
  gzclose(file);
  EXPECT_THAT(error_of([&] { read_file(folder.path("t.0.et"), 1_GiB); }), HasSubstr("limit of 200 times its size"));
}

TEST(Limits, DocumentsAreMeasuredBeforeTheyAreParsed) {
  // Each text is also broken at its start, which a parser would report first.
  EXPECT_THAT(error_of("]" + repeated("[", 2000)), HasSubstr("limit of 64 levels"));
  EXPECT_THAT(error_of("]" + repeated("0,", 2'000'001)), HasSubstr("limit of 2,000,000 values"));
  EXPECT_THAT(error_of([] { parse_json("]" + repeated("0,", 5'000'001), {}); }),
              HasSubstr("limit of 5,000,000 values"));
}

}  // namespace
}  // namespace orrery::test
