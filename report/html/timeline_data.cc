#include "report/html/timeline_data.h"

#include <zlib.h>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <cmath>
#include <new>
#include <utility>

#include "core/input/documents.h"
#include "report/timeline_excerpt.h"
#include "report/wording.h"

namespace orrery::report {
namespace {

// Up to 32 classes are all shown. Of more, a few say as much as many would.
constexpr std::size_t most_classes = 32;
constexpr std::size_t sampled_classes = 10;
constexpr std::size_t most_events = 3'000'000;  // slices and samples
constexpr std::size_t most_characters = 2'500'000;

// zlib, then Base64. Steps repeat themselves, so a million operations take some hundred kilobytes.
std::string squeezed(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::vector<Bytef> buffer(size);
  if (compress(buffer.data(), &size, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != Z_OK)
    throw std::bad_alloc();
  namespace iterators = boost::archive::iterators;
  using Base64 = iterators::base64_from_binary<iterators::transform_width<const Bytef*, 6, 8>>;
  return {Base64(buffer.data()), Base64(buffer.data() + size)};
}

// Whole numbers, each with its sign in the lowest bit, and seven bits to a byte.
class Numbers {
 public:
  void add(std::initializer_list<std::int64_t> numbers) {
    for (const std::int64_t number : numbers) {
      std::uint64_t rest = 2 * static_cast<std::uint64_t>(std::abs(number)) + (number < 0 ? 1 : 0);
      for (; rest >= 0x80; rest >>= 7) bytes_ += static_cast<char>(rest | 0x80);
      bytes_ += static_cast<char>(rest);
    }
  }
  template <class T, class Whole>
  void add(const std::vector<Timeline::Sample<T>>& samples, Whole whole) {
    add({std::ssize(samples)});
    Timeline::Sample<T> last{};
    for (const Timeline::Sample<T>& sample : samples) {
      add({(sample.time - last.time).ps, whole(sample.value) - whole(last.value)});
      last = sample;
    }
  }
  [[nodiscard]] std::string text() const { return squeezed(bytes_); }

 private:
  std::string bytes_;
};

// Numbers the labels that the page needs.
class LabelTable {
 public:
  explicit LabelTable(const Timeline& timeline) : all_(timeline.labels), numbers_(all_.size(), -1) {}

  std::int64_t number(Index index) {
    if (numbers_[index] >= 0) return numbers_[index];
    const Label& label = all_[index];
    list_.push(Value::list({short_name(label.name), name_of(label.activity), label.bytes.count, label.operation,
                            label.tier, label.group}));
    numbers_[index] = std::ssize(list_.items()) - 1;
    return numbers_[index];
  }
  [[nodiscard]] std::string text() const { return squeezed(to_json(list_)); }

 private:
  const std::vector<Label>& all_;
  std::vector<std::int64_t> numbers_;
  Value list_ = Value::list();
};

Value packed_class(const Timeline::Ranks& ranks, LabelTable& labels) {
  Value tracks = Value::list();
  Numbers numbers;
  for (const Timeline::Track& track : ranks.tracks) {
    tracks.push(track.name);
    numbers.add({std::ssize(track.slices)});
    Time last_end;
    std::int64_t last_instance = -1;
    for (const Timeline::Slice& slice : track.slices) {
      const std::int64_t instance = slice.instance == no_index ? -1 : std::int64_t{slice.instance};
      numbers.add({(slice.start - last_end).ps, (slice.flow - slice.start).ps, (slice.end - slice.flow).ps,
                   2 * labels.number(slice.label) + (slice.is_critical ? 1 : 0), instance - last_instance});
      last_end = slice.end;
      last_instance = instance;
    }
  }
  numbers.add(ranks.memory, [](Bytes size) { return size.count; });
  return Value::map({{"name", ranks.name}, {"first", ranks.first}, {"tracks", tracks}, {"numbers", numbers.text()}});
}

}  // namespace

Timeline excerpt_for_page(const Timeline& timeline) {
  return excerpt(timeline, {.total = most_events,
                            .least_classes = sampled_classes,
                            .most_classes = timeline.all_classes > most_classes ? sampled_classes : most_classes,
                            .of_slice = [](const Label& /*label*/) -> std::size_t { return 1; },
                            .of_wait = 0,
                            .of_sample = 1,
                            .of_track = 1});
}

Value packed(const Timeline& timeline) {
  LabelTable labels(timeline);
  Value classes = Value::list();
  std::size_t characters = 0;
  for (const Timeline::Ranks& ranks : timeline.classes) {
    if (characters >= most_characters) break;
    classes.push(packed_class(ranks, labels));
    characters += classes.items().back().find("numbers")->text().size();
  }
  Numbers messages;
  std::int64_t last_slice = 0;
  for (const auto& [send, receive] : timeline.messages) {
    if (std::max(send.ranks, receive.ranks) >= classes.items().size()) continue;
    messages.add({send.ranks, send.track, send.slice - last_slice, receive.ranks, receive.track});
    last_slice = send.slice;
  }
  Value tiers = Value::list();
  for (const Timeline::TierLoad& tier : timeline.tiers) {
    Numbers numbers;
    numbers.add(tier.samples, [](double use) -> std::int64_t { return std::llround(use * 1e4); });
    tiers.push(Value::map({{"name", tier.tier}, {"numbers", numbers.text()}}));
  }
  return Value::map({{"end", timeline.end.ps},
                     {"classes", classes},
                     {"labels", labels.text()},
                     {"messages", messages.text()},
                     {"tiers", tiers}});
}

}  // namespace orrery::report
