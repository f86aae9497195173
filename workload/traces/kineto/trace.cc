#include "workload/traces/kineto/trace.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_map>

#include "core/error.h"
#include "core/hash.h"
#include "core/text.h"
#include "workload/collective_names.h"
#include "workload/traces/kineto/batches.h"

namespace orrery::workload::kineto {
namespace {

// This parser looks only at the values that it is asked for, so a huge id or a bare `inf` elsewhere does no harm.
namespace json = simdjson::ondemand;
using Text = std::string_view;

constexpr Nanos latest_time = 4'000'000'000'000'000'000;  // so that two can be added

enum class Category : std::uint8_t { unknown, other, operation, annotation, call, kernel, copy };

// Early releases of the profiler spell these with capitals.
Category category_of(Text text) {
  if (text == "cpu_op" || text == "Operator") return Category::operation;
  if (text == "cuda_runtime" || text == "cuda_driver" || text == "Runtime") return Category::call;
  if (text == "kernel" || text == "Kernel") return Category::kernel;
  if (text == "gpu_memcpy" || text == "gpu_memset" || text == "Memcpy" || text == "Memset") return Category::copy;
  return text == "user_annotation" ? Category::annotation : Category::other;
}

std::optional<CallKind> kind_of_call(Text name) {
  const auto has = [&](Text word) { return name.find(word) != Text::npos; };
  if (has("Launch") || has("Memset")) return CallKind::launch;
  if (has("Memcpy")) return has("Async") ? CallKind::queued_copy : CallKind::copy;
  if (has("StreamWaitEvent")) return CallKind::stream_wait;
  if (has("StreamSynchronize")) return CallKind::stream_sync;
  if (has("EventSynchronize") || name.ends_with("Free")) return CallKind::event_sync;
  return has("Synchronize") ? std::optional(CallKind::device_sync) : std::nullopt;
}

// A kernel's name without its return type, template arguments and parameters.
Text short_name(Text name) {
  constexpr Text unnamed = "(anonymous namespace)::";
  if (name.starts_with("void ")) name.remove_prefix(5);
  std::size_t end = name.find_first_of("<(");
  while (end != Text::npos && name.substr(end).starts_with(unnamed)) end = name.find_first_of("<(", end + 1);
  return end == 0 ? name : name.substr(0, end);
}

// A scalar as it is written, less any quotes.
Text token_of(json::value value) {
  Text text = value.raw_json_token();
  while (!text.empty() && static_cast<unsigned char>(text.back()) <= ' ') text.remove_suffix(1);
  return text.size() > 1 && text.front() == '"' ? text.substr(1, text.size() - 2) : text;
}

// Microseconds since 1970 with three decimals have more digits than a double holds.
std::optional<Nanos> nanos_in(Text micros) {
  const char* const end = micros.data() + micros.size();
  Nanos whole = 0;
  auto [place, error] = std::from_chars(micros.data(), end, whole);
  if (error == std::errc() && micros.front() != '-' && whole < latest_time / 1000) {
    Nanos nanos = whole * 1000;
    if (place != end && *place == '.') ++place;
    Nanos weight = 100;
    for (; place != end && *place >= '0' && *place <= '9'; ++place) {
      nanos += (*place - '0') * weight;
      weight /= 10;
    }
    if (place == end) return nanos;
  }
  const std::optional<double> number = parse_number(micros);
  if (!number || std::abs(*number) * 1000 >= static_cast<double>(latest_time)) return std::nullopt;
  return std::llround(*number * 1000);
}

// The fields of one event, as views of the parser's buffers.
struct Event {
  Category category = Category::unknown;
  Text name, process, thread, start, duration, correlation;
  Text operation, elements, type, group, description, ranks, group_size;
  std::optional<double> input_elements;
  Text input_type;
};

// The product of the first list in [[8, 1024], []]. Nothing if that list is empty, as it is for a list of tensors.
std::optional<double> first_shape(json::value shapes) {
  json::array all;
  json::array first;
  if (shapes.get(all) != simdjson::SUCCESS) return std::nullopt;
  std::optional<double> elements;
  bool is_first = true;
  for (auto shape : all) {
    if (!is_first) continue;
    is_first = false;
    if (shape.get(first) != simdjson::SUCCESS) continue;
    for (auto size : first) elements = elements.value_or(1) * parse_number(token_of(size.value())).value_or(NAN);
  }
  return elements;
}

void read_arguments(json::value value, Event& event) {
  json::object arguments;
  if (value.get(arguments) != simdjson::SUCCESS) return;
  for (json::field field : arguments) {
    const Text key = field.unescaped_key();
    if (key == "correlation") event.correlation = token_of(field.value());
    if (key == "Collective name") event.operation = token_of(field.value());
    if (key == "In msg nelems") event.elements = token_of(field.value());
    if (key == "dtype") event.type = token_of(field.value());
    if (key == "Group size") event.group_size = token_of(field.value());
    if (key == "Process Group Name") event.group = token_of(field.value());
    if (key == "Process Group Description") event.description = token_of(field.value());
    if (key == "Process Group Ranks") event.ranks = token_of(field.value());
    if (key == "Input Dims" || key == "Input dims") event.input_elements = first_shape(field.value());
    if (json::array types; key == "Input type" && field.value().get(types) == simdjson::SUCCESS) {
      for (auto type : types) {
        if (event.input_type.empty()) event.input_type = token_of(type.value());
      }
    }
  }
}

bool is_nccl_range(Text name) { return name.starts_with("nccl:") || name == "record_param_comms"; }

// Returns false, as soon as that is plain, for an event that a replay has no use for.
bool read_event(json::object object, Event& event) {
  for (json::field field : object) {
    const json::raw_json_string key = field.key();
    if (key == "ph") {
      if (token_of(field.value()) != "X") return false;
    } else if (key == "cat") {
      event.category = category_of(token_of(field.value()));
      if (event.category == Category::other) return false;
    } else if (key == "name") {
      event.name = field.value().get_string();
    } else if (key == "pid") {
      event.process = token_of(field.value());
    } else if (key == "tid") {
      event.thread = token_of(field.value());
    } else if (key == "ts") {
      event.start = token_of(field.value());
    } else if (key == "dur") {
      event.duration = token_of(field.value());
    } else if (key == "args" &&
               (event.category != Category::operation || event.name.empty() || is_nccl_range(event.name))) {
      read_arguments(field.value(), event);
    }
  }
  return event.category != Category::unknown;
}

class TraceReader {
 public:
  std::optional<Trace> read(const std::string& path) && {
    std::optional<std::string> rest = read_in_batches(path, [&](std::string& events, std::int64_t offset) {
      try {
        read_batch(events);
      } catch (const simdjson::simdjson_error& error) {
        throw InputError(fmt::format("{}: the events that follow byte {} are not valid JSON: {}", path,
                                     with_commas(offset), error.what()));
      } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", path, error.what()));
      }
    });
    if (!rest) return std::nullopt;
    try {
      if (trimmed(*rest).starts_with('{')) read_header(*rest);
    } catch (const simdjson::simdjson_error& error) {
      throw InputError(fmt::format("{}: what surrounds traceEvents is not valid JSON: {}", path, error.what()));
    }
    return std::move(trace_);
  }

 private:
  json::document parse(std::string& text) {
    text.reserve(text.size() + simdjson::SIMDJSON_PADDING);
    return parser_.iterate(text.data(), text.size(), text.capacity());
  }

  void read_header(std::string& text) {
    json::document document = parse(text);
    for (json::field field : document.get_object()) {
      if (field.key() == "baseTimeNanoseconds") {
        trace_.base = std::clamp<Nanos>(parse_integer(token_of(field.value())).value_or(0), 0, latest_time / 2);
      }
      json::object info;
      if (field.key() != "distributedInfo" || field.value().get(info) != simdjson::SUCCESS) continue;
      for (json::field entry : info) {
        if (entry.key() == "rank") trace_.rank = parse_integer(token_of(entry.value()));
        if (entry.key() == "world_size") trace_.world_size = parse_integer(token_of(entry.value()));
      }
    }
  }

  void read_batch(std::string& text) {
    json::document document = parse(text);
    for (auto item : document.get_array()) {
      json::object object;
      const simdjson::error_code error = item.get(object);
      if (error == simdjson::INCORRECT_TYPE) continue;
      if (error != simdjson::SUCCESS) throw simdjson::simdjson_error(error);
      if (Event event; read_event(object, event)) keep(event);
    }
  }

  void keep(const Event& event) {
    constexpr Text step_prefix = "ProfilerStep#";
    const std::uint64_t correlation = event.correlation.empty() ? 0 : std::hash<Text>()(event.correlation);
    if (event.category == Category::call) {
      const std::optional<CallKind> kind = kind_of_call(event.name);
      if (kind) trace_.calls.push_back({span_of(event, event.name), correlation, *kind});
    } else if (event.category == Category::copy) {
      trace_.activities.push_back({span_of(event, event.name), correlation});
    } else if (event.category == Category::kernel) {
      const NcclOpId nccl_op = is_nccl_kernel(event.name) ? add_nccl_op(event) : NcclOpId{};
      trace_.activities.push_back({span_of(event, short_name(event.name)), correlation, nccl_op, true});
    } else if (event.name.starts_with(step_prefix)) {
      const std::optional<std::int64_t> number = parse_integer(event.name.substr(step_prefix.size()));
      if (number) trace_.steps.push_back({span_of(event, step_prefix), *number});
    } else if (event.name.starts_with("nccl:") || (is_nccl_range(event.name) && !event.operation.empty())) {
      if (event.operation != "wait") trace_.nccl_ranges.push_back({span_of(event, event.name), add_nccl_op(event)});
    } else if (event.category == Category::operation) {
      Span span = span_of(event, {});
      Span& outer = last_operators_[span.track];
      if (span.start >= outer.start && span.end <= outer.end) return;
      constexpr Text backward = "autograd::engine::evaluate_function: ";
      span.name = name_of(event.name.substr(event.name.starts_with(backward) ? backward.size() : 0));
      outer = span;
      trace_.operators.push_back(span);
    }
  }

  Span span_of(const Event& event, Text name) {
    const std::optional<Nanos> start = nanos_in(event.start);
    const std::optional<Nanos> duration = nanos_in(event.duration);
    if (!start || !duration || *duration > latest_time / 4) {
      throw InputError(fmt::format("event {} has ts {} and dur {}, but both must be times in microseconds.",
                                   in_quotes(event.name), in_quotes(event.start), in_quotes(event.duration)));
    }
    const bool on_device = event.category == Category::kernel || event.category == Category::copy;
    const std::uint64_t key = hash_of(on_device, std::hash<Text>()(event.process), std::hash<Text>()(event.thread));
    const auto [track, is_new] = tracks_.try_emplace(key, TrackId::at(tracks_.size()));
    if (is_new) {
      const Text prefix = on_device ? "stream " : "thread ";
      trace_.tracks.push_back(fmt::format("{}{}", event.thread.starts_with(prefix) ? "" : prefix, event.thread));
      last_operators_.emplace_back();
    }
    return {*start, *start + std::max<Nanos>(*duration, 0), track->second, name.empty() ? no_name_ : name_of(name)};
  }

  NameId name_of(Text name) {
    if (const auto known = names_.find(name); known != names_.end()) return known->second;
    const NameId id = NameId::at(trace_.names.size());
    trace_.names.emplace_back(name);
    names_.emplace(trace_.names.back(), id);
    return id;
  }

  NcclOpId add_nccl_op(const Event& event) {
    NcclOp nccl_op{.op = collective_in(event.operation.empty() ? short_name(event.name) : event.operation)};
    if (const std::optional<double> elements = parse_number(event.elements)) {
      nccl_op.bytes = tensor_bytes(*elements, event.type);
    } else if (event.input_elements) {
      nccl_op.bytes = tensor_bytes(*event.input_elements, event.input_type);
    }
    if (const std::optional<std::int64_t> size = parse_integer(event.group_size)) {
      ProcessGroup group{std::string(event.group), std::string(event.description), std::string(event.ranks), *size};
      nccl_op.group = ProcessGroupId::at(std::ranges::find(trace_.groups, group) - trace_.groups.begin());
      if (nccl_op.group == trace_.groups.size()) trace_.groups.push_back(std::move(group));
    }
    return trace_.nccl_ops.add(nccl_op);
  }

  json::parser parser_;
  Trace trace_;
  std::unordered_map<Text, NameId> names_;
  NameId no_name_ = name_of("");
  std::unordered_map<std::uint64_t, TrackId> tracks_;
  IdVector<TrackId, Span> last_operators_;
};

}  // namespace

std::optional<Trace> read_trace(const std::string& path) { return TraceReader().read(path); }

}  // namespace orrery::workload::kineto
