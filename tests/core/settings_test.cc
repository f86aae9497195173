#include "core/settings.h"

#include "core/input/documents.h"
#include "core/input/files.h"
#include "tests/support/scenarios.h"

namespace orrery {
namespace {

using test::error_of;
using testing::HasSubstr;

Value yaml(const std::string& text) { return parse_yaml(text, {"a.yaml", "/data"}); }

TEST(Units, KeepBitsFromBytesAndDecimalFromBinary) {
  EXPECT_EQ(parse_bandwidth("400Gb/s"), 50_GBps);
  EXPECT_EQ(parse_bandwidth("400 Gbps"), 50_GBps);
  EXPECT_EQ(parse_bandwidth(" 450 GB/s"), 450_GBps);
  EXPECT_EQ(parse_bytes("1GiB").count, 1 << 30);
  EXPECT_EQ(parse_bytes("1.5e3 kB").count, 1'500'000);
  EXPECT_EQ(parse_time("1.5us"), 1500_ns);
  EXPECT_EQ(parse_time("936.25 ns").ps, 936'250);
  EXPECT_EQ(parse_time("2µs"), 2_us);
  EXPECT_EQ(parse_flop_rate("494.5TFLOP/s").per_second, 494.5e12);
}

TEST(Units, ErrorsShowTheSpelling) {
  EXPECT_THAT(error_of([] { parse_bandwidth("400"); }), HasSubstr("has no unit. Write 400GB/s"));
  EXPECT_THAT(error_of([] { parse_bandwidth("400gb/s"); }), HasSubstr("Gb/s for bits"));
  EXPECT_THAT(error_of([] { parse_time("1,5us"); }), HasSubstr("has a comma"));
  EXPECT_THAT(error_of([] { parse_bytes("-1B"); }), HasSubstr("zero or more"));
  EXPECT_THAT(error_of([] { parse_bytes("1e19B"); }), HasSubstr("too large"));
}

TEST(Units, ExactTextReadsBack) {
  for (const std::int64_t count : {0L, 1L, 1500L, 1L << 30, 936'250L, (1L << 62) + 1}) {
    EXPECT_EQ(parse_time(exact(Time{count})).ps, count);
    EXPECT_EQ(parse_bytes(exact(Bytes{count})).count, count);
  }
  for (const double rate : {12.5 * 0x1p30, 1e9 / 3, 0.1, 1e18, 1.234567e25}) {
    EXPECT_EQ(parse_bandwidth(exact(Bandwidth{rate})).bytes_per_second, rate);
  }
}

std::string merged(const std::string& base, const std::string& top) {
  Value value = yaml(base);
  merge(value, yaml(top));
  return to_json(value);
}
std::string json(const std::string& text) { return to_json(yaml(text)); }

TEST(Merge, MapsMergeByKeyAndNullDeletes) {
  EXPECT_EQ(merged("{a: {x: 1, y: 2}, b: 3}", "{a: {y: 5, z: 6}, b: null}"), json("{a: {x: 1, y: 5, z: 6}}"));
}

TEST(Merge, NamedListsMergeByNameAndOthersAreReplaced) {
  const std::string base = "{t: [{name: a, x: 1}, {name: b, x: 2}], n: [1, 2]}";
  EXPECT_EQ(merged(base, "{t: [{name: b, y: 3}, {name: c}], n: [9]}"),
            json("{t: [{name: a, x: 1}, {name: b, x: 2, y: 3}, {name: c}], n: [9]}"));
  EXPECT_EQ(merged(base, "{t: {a: null, b: {x: 7}}}"), json("{t: [{name: b, x: 7}], n: [1, 2]}"));
  EXPECT_THAT(error_of([&] { merged(base, "{t: {bb: {x: 7}}}"); }), HasSubstr("no entry \"bb\". Did you mean b?"));
}

TEST(Merge, ANewKindOrReplaceInheritsNothing) {
  EXPECT_EQ(merged("{w: {kind: a, x: 1}}", "{w: {kind: b}}"), json("{w: {kind: b}}"));
  EXPECT_EQ(merged("{w: {kind: a, x: 1}}", "{w: {kind: a}}"), json("{w: {kind: a, x: 1}}"));
  EXPECT_EQ(merged("{w: {x: 1}}", "{w: {replace: true, y: 2}}"), json("{w: {y: 2}}"));
}

TEST(Documents, FilesAsEditorsSaveThemReadTheSame) {
  EXPECT_EQ(json("\xEF\xBB\xBF---\r\na: 1\r\nb: [x]\r\n"), json("{a: 1, b: [x]}"));
  EXPECT_EQ(to_json(parse_json("\xEF\xBB\xBF{\"a\": 1, // one\n\"b\": [\"x\"]}", {})), json("{a: 1, b: [x]}"));
}

TEST(Documents, TextThatLooksLikeANumberStaysText) {
  const Value value = Value::map({{"a", "007"}, {"b", "true"}, {"c", "null"}, {"d", "x: #y"}, {"e", 7}});
  EXPECT_EQ(json(to_yaml(value)), to_json(value));
}

TEST(Documents, FaultsNameTheirLine) {
  EXPECT_THAT(error_of([] { yaml("a: 1\nb: 2\na: 3\n"); }), HasSubstr("a.yaml:3: the key \"a\" repeats line 1"));
  EXPECT_THAT(error_of([] { yaml("a: 1\nb: [2\n"); }), HasSubstr("a.yaml:3: not valid YAML"));
  EXPECT_THAT(error_of([] { yaml("a:\n\tb: 1\n\tc: 2\n"); }), HasSubstr("Indent with spaces"));
  EXPECT_THAT(error_of([] { yaml("a: 1\n---\nb: 2\n"); }), HasSubstr("a second document"));
  EXPECT_THAT(error_of([] {
                parse_json("{\n\"a\": 1,}", {"a.json", ""});
              }),
              HasSubstr("a.json: not valid JSON: parse error at line 2"));
}

TEST(Documents, NestingAndAliasesHaveLimits) {
  EXPECT_THAT(error_of([] { yaml(std::string(1000, '[') + std::string(1000, ']')); }), HasSubstr("limit of 64 levels"));
  EXPECT_THAT(error_of([] { parse_json(std::string(100'000, '['), {}); }), HasSubstr("limit of 64 levels"));
  std::string bomb = "- &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i)
    bomb += "- &a" + std::to_string(i) + " [*a" + std::to_string(i - 1) + ", *a" + std::to_string(i - 1) + "]\n";
  EXPECT_THAT(error_of([&] { yaml(bomb); }), HasSubstr("with aliases expanded"));
}

struct Example {
  int hidden = 0;
  Time latency = 1_us;
  std::vector<int> widths;
  Path file;
};

Value read(const std::string& text, Example& example) {
  return Fields::read(yaml(text), [&](Fields& fields) {
    fields.section("model", "", [&](Fields& model) {
      model.required("hidden", example.hidden, "The width.", positive);
      model.optional("latency", example.latency, "");
      model.optional("widths", example.widths, "");
      model.optional("file", example.file, "");
    });
  });
}

TEST(Fields, FillInDefaultsAndResolvePaths) {
  Example example;
  const Value resolved = read("model: {hidden: 1e3, widths: 5, file: t.csv}", example);
  EXPECT_EQ(example.hidden, 1000);
  EXPECT_EQ(to_json(resolved), json("model: {hidden: 1000, latency: 1us, widths: [5], file: /data/t.csv}"));
}

TEST(Fields, ErrorsSayWhereWhatAndWhatToDo) {
  const auto error = [](const std::string& text) {
    Example example;
    return error_of([&] { read(text, example); });
  };
  EXPECT_EQ(error("model:\n  hiden: 4\n"), "a.yaml:2: unknown key \"model.hiden\". Did you mean hidden?");
  EXPECT_EQ(error("\nmodel: {}\n"), "a.yaml:2: model.hidden is missing. The width.");
  EXPECT_EQ(error("model:\n  hidden: 0\n"), "a.yaml:2: model.hidden is 0, but must be more than 0.");
  EXPECT_THAT(error("model: {hidden: 1e10}"), HasSubstr("must be at most 2147483647"));
  EXPECT_THAT(error("model: {hidden: 1, widths: [1, 2.5]}"), HasSubstr("one entry is 2.5, but must be a whole number"));
  EXPECT_THAT(error("model: {hidden:4}"), HasSubstr("Put a space after the colon"));
}

TEST(Files, HaveASizeLimitAndAreWrittenWholeOrNotAtAll) {
  const test::Scratch folder;
  const std::string path = folder.write("big", std::string(2000, 'x'));
  EXPECT_THAT(error_of([&] { read_file(path, 1_KiB); }), HasSubstr("larger than the limit"));
  EXPECT_THAT(error_of([&] { write_file(folder.path("no/such"), "x"); }), HasSubstr("cannot write"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

}  // namespace
}  // namespace orrery
