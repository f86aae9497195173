#pragma once

#include <string>
#include <string_view>

namespace orrery::workload::chakra {

bool looks_like_json(std::string_view contents);

// Turns concatenated protobuf JSON messages into the binary form of the same trace.
std::string json_to_binary(std::string_view contents);

}  // namespace orrery::workload::chakra
