#include "system/kernel_table.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/input/documents.h"
#include "system/kernel_model.h"

namespace orrery::system {
namespace {

using workload::Kernel;
using workload::KernelKind;

constexpr Range extent{1, 1e12};
constexpr double reach = 2;

workload::Precision read_precision(Fields& fields) {
  workload::Precision precision = workload::Precision::bf16;
  fields.choice("precision", precision, workload::precision_names, "The precision of the kernel's operands.");
  return precision;
}

Kernel read_gemm(Fields& fields) {
  Kernel shape;
  fields.required("m", shape.m, "Rows of the result.", extent);
  fields.required("n", shape.n, "Columns of the result.", extent);
  fields.required("k", shape.k, "The length of each sum.", extent);
  fields.optional("batch", shape.batch, "How many such products the one kernel works out.", extent);
  return workload::gemm(shape.m, shape.n, shape.k, read_precision(fields), shape.batch);
}

Kernel read_attention(Fields& fields, bool backward) {
  Kernel shape;
  fields.required("length", shape.m, "Tokens in a sequence.", extent);
  fields.required("head_dim", shape.k, "The width of a head.", extent);
  fields.required("heads", shape.batch, "The number of heads, times the number of sequences.", extent);
  return workload::attention(shape.m, shape.m, shape.k, shape.batch, read_precision(fields), backward);
}

Kernel read_elementwise(Fields& fields) {
  Bytes size;
  fields.required("size", size, "The bytes that the kernel reads and writes.", positive);
  return workload::elementwise(size.real());
}

// The product of the ratios between two shapes' dimensions; empty if one of them is out of reach.
std::optional<double> distance(const Kernel& a, const Kernel& b) {
  const auto ratio = [](auto x, auto y) {
    return static_cast<double>(std::max(x, y)) / static_cast<double>(std::min(x, y));
  };
  if (a.kind != b.kind) return std::nullopt;
  std::array<double, 4> ratios{1, 1, 1, 1};
  if (a.kind == KernelKind::elementwise) {
    ratios[0] = ratio(a.bytes, b.bytes);
  } else {
    if (a.precision != b.precision) return std::nullopt;
    ratios = {ratio(a.m, b.m), ratio(a.n, b.n), ratio(a.k, b.k), ratio(a.batch, b.batch)};
  }
  if (std::ranges::max(ratios) > reach) return std::nullopt;
  return ratios[0] * ratios[1] * ratios[2] * ratios[3];
}

}  // namespace

KernelTable::KernelTable(const std::filesystem::path& path) {
  const auto read_entry = [&](Fields& fields) {
    Entry& entry = entries_.emplace_back();
    fields.kinds("Which kind of kernel was timed.",
                 {{"gemm", [&](Fields& keys) { entry.kernel = read_gemm(keys); }},
                  {"attention", [&](Fields& keys) { entry.kernel = read_attention(keys, false); }},
                  {"attention_backward", [&](Fields& keys) { entry.kernel = read_attention(keys, true); }},
                  {"elementwise", [&](Fields& keys) { entry.kernel = read_elementwise(keys); }}});
    fields.required("time", entry.time, "The time of one run of the kernel, with its launch.", positive);
  };
  Fields::read(read_yaml(path), [&](Fields& fields) {
    std::string device;
    fields.optional("device", device, "What the kernels ran on.");
    fields.list("kernels", "The kernels that were timed, each with its shape and time.", read_entry);
  });
  if (entries_.empty())
    throw InputError(path.string() + ": lists no kernels. tools/measure_kernels.py writes such a file.");
}

std::optional<double> KernelTable::seconds(const Device& device, const Kernel& kernel) const {
  const Entry* nearest = nullptr;
  double least = 0;
  for (const Entry& entry : entries_) {
    const std::optional<double> away = distance(entry.kernel, kernel);
    if (!away || (nearest != nullptr && *away >= least)) continue;
    nearest = &entry;
    least = *away;
  }
  if (nearest == nullptr) return std::nullopt;
  // Measured attention already holds whatever traffic its software adds, so only the shape scales it.
  const bool backward = kernel.kind == KernelKind::attention_backward;
  const Kernel wanted =
      backward || kernel.kind == KernelKind::attention
          ? workload::attention(kernel.m, kernel.n, kernel.k, kernel.batch, kernel.precision, backward)
          : kernel;
  const auto modelled = [&](const Kernel& one) { return modelled_seconds(device, one) + device.launch.seconds(); };
  return nearest->time.seconds() * (modelled(wanted) / modelled(nearest->kernel));
}

}  // namespace orrery::system
