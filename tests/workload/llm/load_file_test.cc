#include "workload/models/llm/load_file.h"

#include "tests/support/scenarios.h"

namespace orrery::workload::llm {
namespace {

using Loads = std::vector<std::vector<double>>;

Loads loads_of_four_experts(const std::string& text, int layers = 2) {
  return read_expert_loads(test::Scratch().write("load.csv", text), 4, layers);
}

TEST(LlmLoadFile, ReadsWhatNumPyWrites) {
  for (const char* text : {"1.0e+02 1.0e+01 1.0e+01 1.0e+01\n", "# step 500, 4 experts\n  100   10  10 10 \n",
                           "# 4 loads\n100,10,10,10\n"})
    EXPECT_EQ(loads_of_four_experts(text), (Loads{{100, 10, 10, 10}})) << text;
}

TEST(LlmLoadFile, ExpertsMayBeNumberedFromOne) {
  EXPECT_EQ(loads_of_four_experts("1,2,3,4\n100,10,10,10\n"), (Loads{{100, 10, 10, 10}}));
  EXPECT_EQ(loads_of_four_experts("layer,1,2,3,4\n1,9,1,1,1\n2,1,9,1,1\n"), (Loads{{9, 1, 1, 1}, {1, 9, 1, 1}}));
  // Three layers need all three rows.
  EXPECT_EQ(loads_of_four_experts("1,2,3,4\n9,1,1,1\n1,9,1,1\n", 3).at(0), (std::vector<double>{1, 2, 3, 4}));
}

TEST(LlmLoadFile, LabelsNeverStandInForAMissingExpert) {
  for (const char* text :
       {"layer,a,b,c\n0,100,10,10\n1,100,10,10\n", ",a,b,c\n4,100,10,10\n", "0,100,10,10\n1,100,10,10\n"})
    EXPECT_THAT(test::error_of([&] { loads_of_four_experts(text); }), testing::HasSubstr("counts for 3 experts"))
        << text;
  EXPECT_EQ(loads_of_four_experts("a,b,c,d\n0,9,1,1\n1,9,1,1\n"), (Loads{{0, 9, 1, 1}, {1, 9, 1, 1}}));
}

}  // namespace
}  // namespace orrery::workload::llm
