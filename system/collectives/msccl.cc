// MSCCL's XML: each GPU has thread blocks, each of which runs its steps in order, sends to one peer and receives from
// one, on one channel. A step may also wait for a step of another block on the same GPU.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <pugixml.hpp>
#include <tuple>

#include "core/input/files.h"
#include "core/text.h"
#include "system/collectives/imported.h"
#include "workload/collective_names.h"

namespace orrery::system {
namespace {

using workload::TaskKind;

class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path), text_(read_file(path, 1_GiB)) {}

  ImportedAlgorithm read() {
    const pugi::xml_parse_result parsed = document_.load_buffer(text_.data(), text_.size());
    if (!parsed) fail(parsed.offset, fmt::format("not valid XML: {}.", parsed.description()));
    const pugi::xml_node algo = document_.child("algo");
    if (!algo) fail(0, "has no <algo> element, so it is not an MSCCL algorithm.");
    ranks_ = number(algo, "ngpus", 1, max_accelerators);
    std::map<int, pugi::xml_node> gpus;
    for (const pugi::xml_node gpu : algo.children("gpu")) {
      if (!gpus.emplace(number(gpu, "id", 0, ranks_ - 1), gpu).second)
        fail(gpu.offset_debug(), "this GPU appears twice.");
    }
    if (std::ssize(gpus) != ranks_)
      fail(algo.offset_debug(), fmt::format("ngpus is {}, but the file has {}.", ranks_, gpus.size()));
    for (const auto& [rank, gpu] : gpus) read_gpu(gpu, rank);
    return {std::move(job_).build(path_), number(algo, "nchunksperloop", 1, 1 << 30),
            workload::collective_in(algo.attribute("coll").value())};
  }

 private:
  [[noreturn]] void fail(std::ptrdiff_t offset, const std::string& cause) const {
    const auto end = text_.begin() + std::clamp<std::ptrdiff_t>(offset, 0, std::ssize(text_));
    throw InputError(fmt::format("{}:{}: {}", path_, 1 + std::count(text_.begin(), end, '\n'), cause));
  }

  [[nodiscard]] int number(pugi::xml_node element, const char* name, int least, int most) const {
    const char* const text = element.attribute(name).value();
    const std::optional<std::int64_t> value = parse_integer(text);
    if (!value || *value < least || *value > most) {
      fail(element.offset_debug(), fmt::format("<{}> has {}={}, but it must be from {} to {}.", element.name(), name,
                                               in_quotes(text), least, most));
    }
    return static_cast<int>(*value);
  }

  SlotId slot(std::vector<GroupId>& slots, Rank from, Rank to, int channel) {
    const auto [entry, is_new] = channels_.try_emplace({from, to, channel});
    if (is_new) entry->second = job_.channel(job_.name(fmt::format("channel {}", channel)), from, to);
    if (std::ranges::find(slots, entry->second) == slots.end()) slots.push_back(entry->second);
    return SlotId::at(std::ranges::find(slots, entry->second) - slots.begin());
  }

  void read_gpu(pugi::xml_node gpu, Rank rank) {
    constexpr int any = 1 << 30;
    workload::ProgramBuilder program;
    std::vector<GroupId> slots;
    std::map<std::pair<int, int>, OpId> last_op;
    std::vector<std::pair<pugi::xml_node, OpId>> waiting;
    for (const pugi::xml_node block : gpu.children("tb")) {
      const int channel = number(block, "chan", 0, any);
      OpId previous;
      for (const pugi::xml_node step : block.children("step")) {
        const std::string type = step.attribute("type").value();
        const bool receives = type == "r" || type == "rcs" || type == "rrc" || type == "rrs" || type == "rrcs";
        const bool sends = type == "s" || (receives && type.ends_with('s'));
        if (!receives && !sends && type != "re" && type != "cpy" && type != "nop") {
          fail(step.offset_debug(), fmt::format("the step type {} is not one of MSCCL's.", in_quotes(type)));
        }
        previous = program.add(workload::Task{.name = type}, {previous});
        if (number(step, "depid", -1, any) >= 0) waiting.emplace_back(step, previous);
        if (receives) {
          const SlotId from = slot(slots, number(block, "recv", 0, ranks_ - 1), rank, channel);
          previous = program.add({.kind = TaskKind::receive, .name = type, .slot = from}, {previous});
        }
        if (sends) {
          const SlotId to = slot(slots, rank, number(block, "send", 0, ranks_ - 1), channel);
          previous = program.add(
              {.kind = TaskKind::send, .name = type, .slot = to, .bytes = {number(step, "cnt", 0, any)}}, {previous});
        }
        last_op[{number(block, "id", 0, any), number(step, "s", 0, any)}] = previous;
      }
    }
    for (const auto& [step, op] : waiting) {
      const auto parent = last_op.find({number(step, "depid", 0, any), number(step, "deps", 0, any)});
      if (parent == last_op.end()) fail(step.offset_debug(), "this step waits for one that does not exist.");
      program.depend(op, parent->second);
    }
    job_.rank(job_.program(std::move(program).build()), slots);
  }

  std::string path_;
  std::string text_;
  pugi::xml_document document_;
  int ranks_ = 0;
  workload::JobBuilder job_;
  std::map<std::tuple<Rank, Rank, int>, GroupId> channels_;
};

}  // namespace

ImportedAlgorithm read_msccl(const std::string& path) { return Reader(path).read(); }

}  // namespace orrery::system
