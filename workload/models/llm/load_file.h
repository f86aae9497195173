#pragma once

#include <string>
#include <vector>

namespace orrery::workload::llm {

// Tokens for each expert, from a CSV file of one row or of a row for each of `layers`. A header row, a first column of
// labels, and one column in place of one row are all understood. Headings that end in numbers say which expert is
// which.
std::vector<std::vector<double>> read_expert_loads(const std::string& path, int experts, int layers);

}  // namespace orrery::workload::llm
