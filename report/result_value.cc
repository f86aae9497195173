#include "report/result_value.h"

#include "core/version.h"

namespace orrery::report {
namespace {

Value to_value(const Breakdown& parts) {
  return Value::map({{"compute_s", parts.compute.seconds()},
                     {"exposed_communication_s", parts.exposed_communication.seconds()},
                     {"exposed_memory_s", parts.exposed_memory.seconds()},
                     {"host_s", parts.host.seconds()},
                     {"idle_s", parts.idle.seconds()}});
}

// Figures of one section come together, so the section is most often the last.
void add_figure(Value& map, std::string_view key, const Value& value) {
  const std::size_t dot = key.find('.');
  if (dot == std::string_view::npos) {
    map.set(key, value);
    return;
  }
  const std::string_view name = key.substr(0, dot);
  Value* section = !map.keys().empty() && map.keys().back() == name ? &map.items().back() : map.find(name);
  if (section == nullptr || !section->is_map()) section = &map.set(name, Value::map());
  add_figure(*section, key.substr(dot + 1), value);
}

void add_measurements(const Result& result, Value& out) {
  out.set("accelerators", result.accelerators);
  out.set("step_time_s", result.step_time.seconds());
  out.set("breakdown", to_value(result.breakdown));
  out.set("busiest_rank", Value::map({{"rank", result.busiest_rank},
                                      {"breakdown", to_value(result.of_rank(result.busiest_rank).breakdown)}}));
  Value& exposures = out.set("exposed_communication", Value::list());
  for (const Exposure& exposure : result.exposures) {
    exposures.push(
        Value::map({{"operation", exposure.operation}, {"tier", exposure.tier}, {"time_s", exposure.time.seconds()}}));
  }
  Value& memory =
      out.set("memory", Value::map({{"peak_bytes", result.memory.peak.count}, {"fits", result.memory.fits}}));
  if (result.memory.capacity) memory.set("capacity_bytes", result.memory.capacity->count);
  for (const Figure& figure : result.figures) add_figure(out, figure.key, figure.value);
}

}  // namespace

Value measurements(const Result& result) {
  Value out = Value::map();
  add_measurements(result, out);
  return out;
}

Value to_value(const Result& result) {
  Value out = Value::map({{"format_version", result_format_version}, {"orrery", version}});
  add_measurements(result, out);
  Value& warnings = out.set("warnings", Value::list());
  for (const Warning& warning : result.warnings)
    warnings.push(Value::map({{"code", warning.code}, {"message", warning.message}}));
  out.set("scenario", result.scenario);
  out.set("simulation", Value::map({{"rank_classes", result.classes.size()},
                                    {"group_classes", result.diagnostics.group_classes},
                                    {"link_classes", result.diagnostics.link_classes},
                                    {"programs", result.diagnostics.programs},
                                    {"events", result.diagnostics.events}}));
  return out;
}

}  // namespace orrery::report
