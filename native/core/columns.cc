#include "core/columns.h"

#include <algorithm>
#include <unordered_map>

namespace tfrkit {
namespace {

class ColumnFiller {
 public:
  ColumnFiller(const Parser& parser, const Records& records, Columns& out, bool closed)
      : parser_(parser), out_(out), closed_(closed), total_bytes_(PayloadBytes(records)) {
    for (Column& column : out_.columns) {
      Prepare(column);
      if (!by_name_[column.spec.is_list].emplace(column.spec.name, &column).second) {
        throw std::invalid_argument("a column is wanted twice");
      }
    }
  }

  TFRKIT_INLINE void Add(size_t row, size_t payload_bytes, const Parsed& parsed) {
    bytes_so_far_ += payload_bytes;
    while (by_key_.size() < parser_.keys().size()) Match(parser_.keys()[by_key_.size()]);
    for (const Feature& feature : parsed.features) {
      Column* column = by_key_[feature.key];
      if (column == nullptr) continue;
      column->states.as<State>()[row] = AddValues(feature.values, *column);
      column->row_splits.as<int32_t>()[row + 1] = static_cast<int32_t>(column->value_count);
    }
    for (const FeatureList& list : parsed.lists) {
      Column* column = by_key_[list.key];
      if (column == nullptr) continue;
      for (uint32_t i = list.first_step; i != list.end_step; ++i) {
        column->step_states.Push(AddValues(parsed.steps[i], *column));
        column->step_splits.Push(static_cast<int32_t>(column->value_count));
      }
      column->states.as<State>()[row] = kPresent;
      column->row_splits.as<int32_t>()[row + 1] = static_cast<int32_t>(column->step_states.size());
    }
  }

  // A record that lacks a feature ends where the one before it does.
  void Finish() {
    for (Column& column : out_.columns) {
      if (std::max(column.value_count, column.step_states.size()) > INT32_MAX) {
        throw std::length_error(FeatureLabel(column.spec.name, column.spec.is_list) +
                                " has over 2^31 values in one batch: use a smaller batch size");
      }
      int32_t* splits = column.row_splits.as<int32_t>();
      int32_t end = 0;
      for (size_t i = 1; i <= out_.rows; ++i) splits[i] = end = std::max(end, splits[i]);
    }
  }

 private:
  void Prepare(Column& column) const {
    const auto zeroed = [](Buffer& buffer, size_t size) {
      std::memset(buffer.Room(size + 1), 0, size);
      buffer.Commit(buffer.data() + size);
    };
    zeroed(column.states, out_.rows);
    zeroed(column.row_splits, (out_.rows + 1) * sizeof(int32_t));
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
    if (found == columns.end() && closed_ && key.selected) {
      throw BadRecord(FeatureLabel(key.name, key.is_list) + " is not in the schema");
    }
    by_key_.push_back(found == columns.end() ? nullptr : found->second);
  }

  // Sized for the whole run by the share of it seen so far, so that it seldom moves again.
  void Grow(Buffer& values, size_t count) const {
    const double scale = 1.125 * total_bytes_ / bytes_so_far_;
    values.Room(static_cast<size_t>((values.size() + count) * scale) - values.size());
  }

  TFRKIT_INLINE char* Room(Buffer& values, size_t count) const {
    if (!TFRKIT_LIKELY(values.spare() >= count)) Grow(values, count);
    return values.Room(count);
  }

  TFRKIT_INLINE State AddValues(Values values, Column& column) const {
    if (values.kind == Kind::kNone) return kNoKind;
    if (!TFRKIT_LIKELY(values.kind == column.spec.kind)) Mismatch(values.kind, column.spec);
    Buffer& out = column.values;
    const size_t size = values.data.size();
    if (values.kind == Kind::kFloat) {
      out.Commit(Put(Room(out, size), values.data));
      column.value_count += size / sizeof(float);
    } else if (values.kind == Kind::kInt64) {
      auto* begin = reinterpret_cast<int64_t*>(Room(out, size * sizeof(int64_t)));
      int64_t* end = DecodeVarints(values.data, begin);
      out.Commit(reinterpret_cast<char*>(end));
      column.value_count += end - begin;
    } else if (column.spec.borrows) {
      ForEachBytes(values.data, [&](ByteView value) {
        Room(out, sizeof value);
        out.Push(value);
        ++column.value_count;
      });
    } else {
      char* to = Room(out, size);
      ForEachBytes(values.data, [&](ByteView value) {
        to = Put(to, value);
        column.byte_splits.Push<int64_t>(to - out.data());
        ++column.value_count;
      });
      out.Commit(to);
    }
    return kPresent;
  }

  [[noreturn]] static void Mismatch(Kind found, const ColumnSpec& spec) {
    throw BadRecord(FeatureLabel(spec.name, spec.is_list) + " holds " + KindName(found) + ", but " +
                    KindName(spec.kind) + " was expected");
  }

  const Parser& parser_;
  Columns& out_;
  const bool closed_;
  const size_t total_bytes_;
  size_t bytes_so_far_ = 0;
  std::unordered_map<ByteView, Column*> by_name_[2];
  std::vector<Column*> by_key_;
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
