#include "study/calibrate/nccl_tests.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <set>
#include <span>

#include "core/ids.h"
#include "core/input/lines.h"
#include "core/text.h"
#include "workload/collective_names.h"

namespace orrery::study {
namespace {

using workload::Collective;
using Words = std::span<const std::string_view>;

constexpr double printed_precision = 0.00501;  // of a bandwidth in GB/s
constexpr std::size_t longest_line = 1000;

std::optional<std::string_view> cluster_named_in(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 7> devices{{
      {"GB200", "clusters/gb200-nvl72"},
      {" B200", "clusters/dgx-b200"},
      {" H200", "clusters/dgx-h200"},
      {" H100", "clusters/dgx-h100"},
      {" A100", "clusters/dgx-a100"},
      {" V100", "clusters/dgx2-v100"},
      {"MI300X", "clusters/mi300x"},
  }};
  for (const auto& [device, cluster] : devices) {
    if (text.find(device) != std::string_view::npos) return cluster;
  }
  return std::nullopt;
}

bool is_data_type(std::string_view word) {
  static constexpr std::array<std::string_view, 9> kinds{"float", "half", "double", "bfloat", "int",
                                                         "uint",  "char", "f8",     "fp8"};
  return std::ranges::any_of(kinds, [&](std::string_view kind) { return word.starts_with(kind); });
}

struct Line {
  MeasuredRun::Row row;
  bool reduces;
  double algorithm_rate;  // in GB/s, as printed
  double bus_rate;
};

// SIZE COUNT TYPE [REDOP] [ROOT] TIME ALGBW BUSBW ...; releases differ in the columns that they leave out. The time is
// the number that the size divides by to give the next one.
std::optional<Line> parse_row(Words words, Bytes size) {
  const bool has_redop = words.size() > 3 && !parse_number(words[3]);
  const std::size_t first = has_redop ? 4 : 3;
  for (std::size_t at = first; at <= first + 1 && at + 3 < words.size(); ++at) {
    const double microseconds = parse_number(words[at]).value_or(0);
    const std::optional<double> rate = parse_number(words[at + 1]);
    const std::optional<double> bus = parse_number(words[at + 2]);
    if (microseconds <= 0 || !rate || !bus) continue;
    if (std::abs(size.real() / microseconds / 1e3 - *rate) > printed_precision + 0.05 * *rate) continue;
    return Line{{size, microseconds / 1e6}, has_redop && words[3] != "none", *rate, *bus};
  }
  return std::nullopt;
}

// busbw ÷ algbw, as nccl-tests defines it.
double bus_factor(Collective op, int ranks) {
  if (op == Collective::broadcast || op == Collective::reduce) return 1;
  return (op == Collective::all_reduce ? 2.0 : 1.0) * (ranks - 1) / ranks;
}

bool agrees(const Line& line, Collective op, int ranks) {
  const double factor = bus_factor(op, ranks);
  return std::abs(line.algorithm_rate * factor - line.bus_rate) <= printed_precision * (1 + factor);
}

// What has been read of one run.
struct RunTable {
  int first_line = 0;
  std::optional<Collective> op{};
  bool is_other_test = false;
  std::int64_t listed_ranks = 0;
  std::set<std::string_view> hosts{};
  std::string_view cluster{};
  std::vector<Line> lines{};
};

class Reader {
 public:
  Reader(const std::string& file, const RunFacts& facts, Warnings& warnings)
      : file_(file), facts_(facts), warnings_(warnings) {}

  std::vector<MeasuredRun> read(std::string_view text) {
    for (Lines lines(text, file_); lines.next();) {
      line_ = lines.number();
      if (lines.line().size() <= longest_line) read_line(lines.line());
    }
    finish();
    if (runs_.empty()) {
      throw InputError(file_ +
                       ": holds no row of a collective's times. Give the output of nccl-tests as it was printed, in "
                       "UTF-8, with the columns size, count, type, time, algbw and busbw.");
    }
    return std::move(runs_);
  }

 private:
  void read_line(std::string_view line) {
    const std::vector<std::string_view> words = words_of(line);
    // A launcher may put a label, such as "0:" or "[1,0]<stdout>:", in front of each line.
    for (std::size_t type = 2; type < words.size(); ++type) {
      if (!is_data_type(words[type]) || !parse_integer(words[type - 1])) continue;
      const std::string_view size = words[type - 2].substr(words[type - 2].rfind(':') + 1);
      if (const auto bytes = parse_integer(size); bytes && !trimmed(line).starts_with('#'))
        return read_row(Words(words).subspan(type - 2), {*bytes});
    }
    if (line.find("NCCL INFO") == std::string_view::npos) read_remark(line, words);
  }

  void read_row(Words words, Bytes size) {
    if (size.count <= 0) return;  // fewer elements than ranks
    if (const std::optional<Line> line = parse_row(words, size)) {
      if (table_.lines.empty()) table_.first_line = line_;
      return table_.lines.push_back(*line);
    }
    warnings_.add("row_left_out", fmt::format("{}:{}: this row, and any like it, is left out: it is cut short, or its "
                                              "time in us does not agree with its size and algbw.",
                                              file_, line_));
  }

  void read_remark(std::string_view line, Words words) {
    const auto program = std::ranges::find_if(words, [](auto word) { return word.find("_perf") != word.npos; });
    const auto rank = std::ranges::find(words, "Rank");
    const auto on = std::ranges::find(rank, words.end(), "on");
    const bool is_device = words.end() - on > 2 && on[2] == "device";
    const bool concludes = line.find("concluded") != std::string_view::npos;
    const bool is_heading =
        std::ranges::find(words, "nThread") != words.end() || line.find("(B)") != std::string_view::npos;
    if (program != words.end() || is_device || is_heading) finish();
    if (program != words.end() && !concludes) {
      const std::string_view name = program->substr(program->rfind('/') + 1);
      table_.op = workload::collective_in(name);
      table_.is_other_test =
          name.starts_with("sendrecv") || name.starts_with("hypercube") || name.starts_with("alltoallv");
    }
    if (is_device) {
      const std::int64_t number = std::min<std::int64_t>(parse_integer(rank[1]).value_or(0), max_accelerators);
      table_.listed_ranks = std::max(table_.listed_ranks, number + 1);
      table_.hosts.insert(on[1]);
    }
    if (const auto cluster = cluster_named_in(line); cluster && (is_device || table_.cluster.empty()))
      table_.cluster = *cluster;
  }

  void finish() {
    if (table_.lines.empty()) return;
    const RunTable table = std::move(table_);
    table_ = {};
    MeasuredRun run{.place = fmt::format("{}:{}", file_, table.first_line),
                    .hosts = static_cast<int>(table.hosts.size()),
                    .cluster = std::string(table.cluster)};
    if (table.is_other_test)
      return warnings_.add("table_left_out",
                           run.place + ": this table is left out: it is not of a collective that Orrery has.");
    const Line& fastest = *std::ranges::max_element(table.lines, {}, &Line::algorithm_rate);
    run.op = op_of(table, fastest, run.place);
    run.ranks = table.listed_ranks > 0 ? static_cast<int>(table.listed_ranks) : ranks_of(run, fastest);
    if (run.ranks < 2 || run.ranks > max_accelerators) {
      throw InputError(fmt::format("{}: the run has {}, where a fit needs 2 to {}.", run.place,
                                   counted(run.ranks, "rank"), with_commas(max_accelerators)));
    }
    if (!agrees(fastest, run.op, run.ranks)) {
      throw InputError(fmt::format(
          "{}: busbw is {:.4g} times algbw, but for {} among {} it would be {:.4g} times. Check the operation, the "
          "number of ranks, and that the list of devices is whole.",
          run.place, fastest.bus_rate / fastest.algorithm_rate, name_of(run.op), counted(run.ranks, "rank"),
          bus_factor(run.op, run.ranks)));
    }
    for (const Line& line : table.lines) run.rows.push_back(line.row);
    runs_.push_back(std::move(run));
  }

  [[nodiscard]] Collective op_of(const RunTable& table, const Line& fastest, const std::string& place) const {
    for (const auto op :
         {table.op, facts_.op, workload::collective_in(std::filesystem::path(file_).filename().string())}) {
      if (op) return *op;
    }
    if (fastest.reduces && fastest.bus_rate > fastest.algorithm_rate + 2 * printed_precision)
      return Collective::all_reduce;
    throw InputError(place + ": the table does not show which collective it measured. Say so, as in --op all_gather.");
  }

  // Without a list of devices, busbw ÷ algbw gives the count, if it is printed finely enough.
  [[nodiscard]] int ranks_of(const MeasuredRun& run, const Line& fastest) const {
    if (facts_.ranks != 0) return facts_.ranks;
    const double passes = run.op == Collective::all_reduce ? 2 : 1;
    const double guess = std::round(1 / (1 - fastest.bus_rate / fastest.algorithm_rate / passes));
    if (guess >= 1 && guess < max_accelerators) {
      const auto ranks = static_cast<int>(guess);
      const auto fits = [&](int count) { return count > 0 && agrees(fastest, run.op, count); };
      if (fits(ranks) && !fits(ranks - 1) && !fits(ranks + 1)) return ranks;
    }
    throw InputError(run.place + ": the table does not show how many ranks ran. Say so, as in --accelerators 64.");
  }

  const std::string& file_;
  const RunFacts& facts_;
  Warnings& warnings_;
  int line_ = 0;
  RunTable table_;
  std::vector<MeasuredRun> runs_;
};

}  // namespace

std::vector<MeasuredRun> parse_nccl_tests(std::string_view text, const std::string& file, const RunFacts& facts,
                                          Warnings& warnings) {
  return Reader(file, facts, warnings).read(text);
}

}  // namespace orrery::study
