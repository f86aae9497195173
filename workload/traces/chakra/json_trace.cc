#include "workload/traces/chakra/json_trace.h"

#include <fmt/core.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/delimited_message_util.h>
#include <google/protobuf/util/json_util.h>
#include <simdjson.h>

#include <algorithm>

#include "core/error.h"
#include "core/input/lines.h"
#include "core/text.h"
#include "workload/traces/chakra/trace.pb.h"

namespace orrery::workload::chakra {

namespace protobuf = google::protobuf;

// A binary trace starts with '{' too if its first record is 123 bytes long, so the next character decides.
bool looks_like_json(std::string_view contents) {
  const std::string_view text = trimmed(without_byte_order_mark(contents.substr(0, 256)));
  return text.starts_with('{') && trimmed(text.substr(1)).find_first_of("\"}") == 0;
}

std::string json_to_binary(std::string_view contents) {
  if (contents.find("\"traceEvents\"") != std::string_view::npos) {
    throw InputError("is a PyTorch profiler trace, not a Chakra trace.");
  }
  const simdjson::padded_string text(without_byte_order_mark(contents));
  const auto fail = [&](std::size_t offset, std::string_view cause) {
    const auto line = 1 + std::count(text.data(), text.data() + std::min(offset, text.size()), '\n');
    throw InputError(fmt::format("the JSON message at line {} is not a Chakra node: {}", line, cause));
  };
  const std::size_t largest_message = std::clamp<std::size_t>(2 * text.size(), 4096, 16 << 20);
  simdjson::dom::parser parser;
  simdjson::dom::document_stream documents;
  if (const auto error = parser.parse_many(text, largest_message).get(documents))
    fail(0, simdjson::error_message(error));

  std::string binary;
  protobuf::io::StringOutputStream out(&binary);
  protobuf::util::SerializeDelimitedToZeroCopyStream(wire::Header(), &out);
  protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  std::size_t nodes = 0;
  for (auto document = documents.begin(); document != documents.end(); ++document) {
    if (const auto error = (*document).error()) fail(document.current_index(), simdjson::error_message(error));
    wire::Node node;
    const std::string_view source = document.source();
    const auto status = protobuf::util::JsonStringToMessage({source.data(), source.size()}, &node, options);
    if (!status.ok()) fail(document.current_index(), std::string(status.message()));
    if ((*document)["type"].is_string() && !node.has_type()) fail(document.current_index(), "its type is unknown.");
    if (nodes == 0 && !node.has_id() && !node.has_type()) continue;  // the header
    protobuf::util::SerializeDelimitedToZeroCopyStream(node, &out);
    ++nodes;
  }
  if (documents.truncated_bytes() > 0) fail(text.size() - documents.truncated_bytes(), "the file ends inside it.");
  if (nodes == 0) throw InputError("is JSON, but holds no Chakra nodes.");
  return binary;
}

}  // namespace orrery::workload::chakra
