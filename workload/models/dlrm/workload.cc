// `kind: dlrm`: a step of a recommendation model's training, generated from its tables, its MLPs and a sharding plan.

#include <fmt/core.h>

#include <cmath>

#include "core/text.h"
#include "workload/kinds.h"
#include "workload/models/dlrm/figures.h"
#include "workload/models/dlrm/planner.h"

namespace orrery::workload {
namespace dlrm {
namespace {

class DlrmWorkload final : public Workload {
 public:
  void declare(Fields& fields, const Kinds& /*kinds*/) override { dlrm::declare(fields, settings_); }

  [[nodiscard]] Prepared prepare(const Cluster& cluster) const override {
    Prepared prepared;
    const std::string& file = settings_.table_file;
    const std::vector<Table> tables =
        expand(file.empty() ? settings_.tables : read_table_file(file, prepared.warnings));
    const std::int64_t samples = settings_.samples(cluster.accelerators);
    if (samples < cluster.accelerators) {
      throw SettingError("workload.batch.global",
                         fmt::format("is {}, which leaves some of the {} accelerators with no sample. Raise it.",
                                     samples, cluster.accelerators));
    }

    const Planned planned = cluster.shard_planner->plan(settings_, tables, cluster.accelerators);
    const Model model(settings_, tables, planned.plan.layout);
    const std::vector<Load> loads = model.loads(planned.plan);
    std::vector<Figure> of_plan = plan_figures(model, planned.plan, loads);
    const Shortfall shortfall(model, planned.tiers, loads);
    prepared.fits = shortfall.total() == 0;
    if (!prepared.fits) {
      of_plan.push_back({"memory.shortfall_bytes", Bytes::from(std::ceil(shortfall.total())).count});
      if (planned.accelerators_needed) of_plan.push_back({"memory.accelerators_needed", *planned.accelerators_needed});
      prepared.warnings.add("does_not_fit", describe(shortfall, planned.tiers) + " " + remedy(planned));
    }

    prepared.job = make_job(model, loads, planned.tiers.links);
    prepared.plan = to_value(planned.plan, tables);
    prepared.figures = [samples, known = std::move(of_plan)](const Result& result) {
      const double rate = static_cast<double>(samples) / result.step_time.seconds();
      std::vector<Figure> figures{{"samples_per_s", rate, "Samples per second", with_commas(std::llround(rate))}};
      figures.insert(figures.end(), known.begin(), known.end());
      return figures;
    };
    return prepared;
  }

  [[nodiscard]] std::vector<Choice> choices(const Cluster& /*cluster*/) const override {
    Choice kinds{"workload.sharding", {"auto"}};
    for (std::size_t i = 0; i < kind_names.size(); ++i) {
      if (settings_.software.kinds[i]) kinds.values.emplace_back(kind_names[i]);
    }
    return {kinds};
  }

 private:
  // For a plan that does not fit.
  [[nodiscard]] std::string remedy(const Planned& planned) const {
    const std::string how = settings_.sharding.kind ? name_of(*settings_.sharding.kind) : "auto";
    if (planned.accelerators_needed)
      return fmt::format("With sharding: {}, it fits on {}.", how,
                         counted(*planned.accelerators_needed, "accelerator"));
    return fmt::format("With sharding: {}, no number of accelerators up to {} was found to fit.", how,
                       with_commas(most_accelerators_tried));
  }

  Settings settings_;
};

}  // namespace
}  // namespace dlrm

WorkloadKind dlrm_kind() { return {"dlrm", std::make_unique<dlrm::DlrmWorkload>}; }

}  // namespace orrery::workload
