#include <gmock/gmock.h>

#include "core/error.h"
#include "core/input/csv.h"
#include "core/input/documents.h"
#include "core/input/json_as_yaml.h"
#include "core/input/numbers.h"

namespace orrery {
namespace {

using Cells = std::vector<std::string>;

TEST(Csv, ReadsBackWhatItWrites) {
  const Cells cells{"plain", "", "a,b", "say \"no\"", " padded ", "two\nlines", "a;b", "\u00B5s"};
  const CsvTable table = parse_csv(csv_line(cells) + csv_line(cells), "t.csv");
  ASSERT_EQ(table.rows.size(), 2U);
  EXPECT_EQ(table.rows[1].cells, cells);
  EXPECT_EQ(table.rows[1].number, 3);
}

TEST(Csv, TheHeaderDecidesTheSeparator) {
  const Cells headings{"rows"};
  const CsvTable table =
      parse_csv("\"Tables, a, b, c\r\n\r\nName; Rows\r\n# say \"\r\n;\r\na,b,c; 1", "t.csv", headings);
  ASSERT_EQ(table.rows.size(), 2U);
  EXPECT_EQ(table.rows[1].cells, (Cells{"a,b,c", "1"}));
  EXPECT_EQ(table.rows[1].number, 6);
  EXPECT_TRUE(table.lacks_last_line_end);
}

TEST(Csv, BadQuotingIsPlaced) {
  for (const char* text : {"a,b\n1,\"2\n", "a,b\n1,\"2\"3\n"}) {
    EXPECT_THAT([&] { parse_csv(text, "t.csv"); },
                testing::ThrowsMessage<InputError>(testing::StartsWith("t.csv: row 2, column 2 has a quotation")));
  }
}

TEST(Numbers, APointMayGroupThousandsOnlyBeforeThreeDigits) {
  for (const char* text : {"1.200", "-12.000", "999.999"}) EXPECT_TRUE(point_may_group_thousands(text)) << text;
  for (const char* text : {"0.200", "1234.567", "1.20", "1.2000", "1.2e3", ".200", "120", ""})
    EXPECT_FALSE(point_may_group_thousands(text)) << text;
}

void expect_same(const Value& a, const Value& b) {
  EXPECT_EQ(a.kind(), b.kind());
  EXPECT_EQ(a.text(), b.text());
  EXPECT_EQ(a.place().prefix(), b.place().prefix()) << a.describe();
  ASSERT_EQ(a.keys(), b.keys());
  ASSERT_EQ(a.items().size(), b.items().size());
  for (std::size_t i = 0; i < a.items().size(); ++i) expect_same(a.items()[i], b.items()[i]);
}

TEST(Documents, JsonTextReadsAsTheYamlParserReadsIt) {
  const std::string text =
      "\n{\"a\":\n [1\n,\n 8.000, 1e3,\n\n {\"b\": null, \"c\": \"7\"}, [], true\n],\r\n\"d\": {\n\"e\": "
      "\"\\u00b5\\n\"}}";
  const std::optional<Value> fast = parse_json_as_yaml(text, {"s.yaml", ""});
  ASSERT_TRUE(fast);
  // With a comment, it is no longer JSON.
  ASSERT_FALSE(parse_json_as_yaml(text + " # end", {"s.yaml", ""}));
  expect_same(*fast, parse_yaml(text + " # end", {"s.yaml", ""}));
}

TEST(Documents, ARepeatedKeyIsFoundInJsonTextOfAnySize) {
  for (const int keys : {1, 40}) {
    std::string text = "{";
    for (int key = 0; key < keys; ++key) text += "\"k" + std::to_string(key) + "\": 1,\n";
    EXPECT_THAT(
        [&] {
          parse_yaml(text + "\"k0\": 2}", {"s.yaml", ""});
        },
        testing::ThrowsMessage<InputError>(testing::HasSubstr("\"k0\" repeats line 1")));
  }
}

}  // namespace
}  // namespace orrery
