#include "core/columns.h"

#include <algorithm>
#include <memory>
#include <unordered_map>

namespace tfrkit {
namespace {

void PadWithZeros(Buffer& buffer, size_t size) {
  const size_t missing = size - buffer.size();
  std::memset(buffer.Room(missing + 1), 0, missing);
  buffer.Commit(buffer.data() + size);
}

// Fills one column. Values wait to be decoded together, in a loop that knows their kind.
class ColumnWriter {
 public:
  // `share` is how much of the run's bytes has been parsed.
  ColumnWriter(Column& column, const double& share)
      : column_(column),
        share_(share),
        kind_(column.spec.kind),
        states_(column.states.as<State>()) {}
  ColumnWriter(const ColumnWriter&) = delete;

  TFRKIT_INLINE void AddFeature(Values values, uint32_t record) {
    states_[record] = Add(values, record, record);
  }

  TFRKIT_INLINE void AddList(const Values* step, const Values* end, uint32_t record) {
    Buffer& states = column_.step_states;
    size_t steps = states.size();
    auto* state = reinterpret_cast<State*>(states.Room(end - step));
    states.Commit(reinterpret_cast<char*>(state + (end - step)));
    while (step != end) *state++ = Add(*step++, steps++, record);
    states_[record] = kPresent;
    column_.row_splits.as<int32_t>()[record + 1] = static_cast<int32_t>(steps);
  }

  void Drain() {
    if (column_.spec.is_list)
      PadWithZeros(column_.step_splits, (column_.step_states.size() + 1) * sizeof(int32_t));
    if (kind_ == Kind::kFloat) {
      DrainWith(1, [](char* out, ByteView data, size_t& count) {
        count += data.size() / sizeof(float);
        return data.size() == sizeof(float) ? Put(out, {data.data(), sizeof(float)})
                                            : Put(out, data);
      });
    } else if (kind_ == Kind::kInt64) {
      DrainWith(sizeof(int64_t), [](char* out, ByteView data, size_t& count) {
        auto* begin = reinterpret_cast<int64_t*>(out);
        int64_t* end = DecodeVarints(data, begin);
        count += end - begin;
        return reinterpret_cast<char*>(end);
      });
    } else if (column_.spec.borrows) {
      DrainWith(0, [&](char*, ByteView data, size_t& count) {
        ForEachBytes(data, [&](ByteView value) { Room(sizeof value), column_.values.Push(value); });
        count = column_.values.size() / sizeof(ByteView);
        return column_.values.Room(0);
      });
    } else {
      DrainWith(1, [&](char* out, ByteView data, size_t& count) {
        ForEachBytes(data, [&](ByteView value) {
          out = Put(out, value);
          column_.byte_splits.Push<int64_t>(out - column_.values.data());
          ++count;
        });
        return out;
      });
    }
  }

 private:
  struct Waiting {
    ByteView data;
    uint32_t place;  // Among the records, or among a feature list's steps.
    uint32_t record;
  };

  TFRKIT_INLINE State Add(Values values, uint32_t place, uint32_t record) {
    if (values.kind == Kind::kNone) return kNoKind;
    if (!TFRKIT_LIKELY(values.kind == kind_)) Mismatch(values.kind);
    *free_ = {values.data, place, record};
    if (!TFRKIT_LIKELY(++free_ != waiting_.data() + waiting_.size())) Drain();
    return kPresent;
  }

  // `decode` writes at most `growth` bytes for each that it reads, and returns their end.
  template <typename Decode>
  void DrainWith(size_t growth, Decode decode) {
    const Waiting *next = waiting_.data(), *const end = std::exchange(free_, waiting_.data());
    size_t bytes = 0, count = column_.value_count;
    for (const Waiting* each = next; each != end; ++each) bytes += each->data.size();
    char* out = Room(bytes * growth);
    auto* ends =
        (column_.spec.is_list ? column_.step_splits : column_.row_splits).as<int32_t>() + 1;
    try {
      for (; next != end; ++next) {
        out = decode(out, next->data, count);
        ends[next->place] = static_cast<int32_t>(count);
      }
    } catch (BadRecord& bad) {
      bad.index = next->record;
      throw;
    }
    column_.values.Commit(out);
    column_.value_count = count;
  }

  // Sized for the whole run by the share of it seen so far, so that it seldom moves again. A tiny
  // share is no guide, since a feature may be in the first records alone.
  TFRKIT_INLINE char* Room(size_t count) {
    Buffer& values = column_.values;
    if (TFRKIT_LIKELY(values.spare() >= count)) return values.Room(0);
    const double scale = share_ < 1.0 / 32 ? 1 : 1.125 / share_;
    return values.Room(static_cast<size_t>((values.size() + count) * scale) - values.size());
  }

  [[noreturn]] void Mismatch(Kind found) const {
    const ColumnSpec& spec = column_.spec;
    throw BadRecord(FeatureLabel(spec.name, spec.is_list) + " holds " + KindName(found) + ", but " +
                    KindName(spec.kind) + " was expected");
  }

  Column& column_;
  const double& share_;
  const Kind kind_;
  State* const states_;
  std::array<Waiting, 16> waiting_;  // Few, so that their records are still in the cache.
  Waiting* free_ = &waiting_[0];
};

class ColumnFiller {
 public:
  ColumnFiller(const Parser& parser, const Records& records, Columns& out, bool closed)
      : parser_(parser),
        out_(out),
        closed_(closed),
        byte_share_(1.0 / (PayloadBytes(records) + 1)) {
    for (Column& column : out_.columns) {
      Prepare(column);
      if (!by_name_[column.spec.is_list].emplace(column.spec.name, &column).second) {
        throw std::invalid_argument("a column is wanted twice");
      }
    }
  }

  TFRKIT_INLINE void Add(size_t row, size_t payload_bytes, const Parsed& parsed) {
    share_ += payload_bytes * byte_share_;
    while (writers_.size() < parser_.keys().size()) Match(parser_.keys()[writers_.size()]);
    const auto* writers = writers_.data();
    for (const Feature& feature : parsed.features) {
      if (const auto& writer = writers[feature.key]) writer->AddFeature(feature.values, row);
    }
    const Values* steps = parsed.steps.data();
    for (const FeatureList& list : parsed.lists) {
      if (const auto& writer = writers[list.key]) {
        writer->AddList(steps + list.first_step, steps + list.end_step, row);
      }
    }
  }

  void Finish() {
    for (const auto& writer : writers_) {
      if (writer) writer->Drain();
    }
    for (Column& column : out_.columns) {
      if (std::max(column.value_count, column.step_states.size()) > INT32_MAX) {
        throw std::length_error(FeatureLabel(column.spec.name, column.spec.is_list) +
                                " has over 2^31 values in one batch: use a smaller batch size");
      }
      FillGaps(column.row_splits, column.states);
      FillGaps(column.step_splits, column.step_states);
    }
  }

 private:
  // What has no values ends where the one before it does.
  static void FillGaps(Buffer& splits, const Buffer& states) {
    if (states.view().find(kAbsent) == ByteView::npos &&
        states.view().find(kNoKind) == ByteView::npos)
      return;
    int32_t end = 0, *split = splits.as<int32_t>();
    for (size_t i = 1, count = states.size(); i <= count; ++i)
      split[i] = end = std::max(end, split[i]);
  }

  void Prepare(Column& column) const {
    PadWithZeros(column.states, out_.rows);
    PadWithZeros(column.row_splits, (out_.rows + 1) * sizeof(int32_t));
    column.values.Room(sizeof(int64_t));
    if (column.spec.is_list) column.step_splits.Push<int32_t>(0);
    if (column.spec.kind == Kind::kBytes && !column.spec.borrows) {
      column.byte_splits.Room((out_.rows + 1) * sizeof(int64_t));
      column.byte_splits.Push<int64_t>(0);
    }
  }

  void Match(const Key& key) {
    const auto& columns = by_name_[key.is_list];
    const auto found = columns.find(key.name);
    const bool is_wanted = found != columns.end();
    if (!is_wanted && closed_ && key.selected) {
      throw BadRecord(FeatureLabel(key.name, key.is_list) + " is not in the schema");
    }
    writers_.push_back(is_wanted ? std::make_unique<ColumnWriter>(*found->second, share_)
                                 : nullptr);
  }

  const Parser& parser_;
  Columns& out_;
  const bool closed_;
  const double byte_share_;
  double share_ = 0;
  std::unordered_map<ByteView, Column*> by_name_[2];
  std::vector<std::unique_ptr<ColumnWriter>> writers_;  // By key.
};

}  // namespace

Columns DecodeColumns(Parser& parser, const Records& records, std::vector<ColumnSpec> wanted,
                      bool closed) {
  Columns out{records.size(), std::vector<Column>(wanted.size())};
  for (size_t i = 0; i < wanted.size(); ++i) out.columns[i].spec = std::move(wanted[i]);
  ColumnFiller filler(parser, records, out, closed);
  parser.ForEach(records, [&](size_t row, const Parsed& parsed) {
    filler.Add(row, records[row].size, parsed);
  });
  filler.Finish();
  return out;
}

}  // namespace tfrkit
