// Records as dicts.
#pragma once

#include "bindings/bytes_cache.h"
#include "bindings/spare_values.h"
#include "core/parser.h"

namespace tfrkit {

// Parsing is done ahead, without the GIL. Objects are made one row at a time, so that a row that
// the caller has dropped is freed before the next is made.
class Rows {
 public:
  // `owner` keeps the payloads alive.
  Rows(ParseOptions options, nb::object owner) : owner_(std::move(owner)), parser_(options) {}

  void Parse(const Records& records);
  const Parser& parser() const { return parser_; }

  nb::object Next();

 private:
  // A feature or a step; or a feature list, followed by its `count` steps.
  struct Item {
    ByteView data;
    uint32_t key;
    uint32_t count;
    Kind kind;
  };

  struct RowEnd {
    size_t features;
    size_t lists;
  };

  struct KeyObjects {
    nb::object name;
    SpareValues spares;
  };

  // A dict of None under the keys of an earlier row, made when a second row has them.
  struct Blank {
    const Item* first = nullptr;
    size_t count = 0;
    nb::object dict;
  };

  void Add(const Item& item);
  nb::object ToValues(const Item& item);
  nb::object NewDict(const Item* first, size_t count);
  nb::object ToDict(size_t first, size_t end, bool of_lists);

  nb::object owner_;
  Parser parser_;
  Buffer items_;
  std::vector<RowEnd> ends_;
  size_t row_ = 0;
  std::vector<KeyObjects> keys_;
  std::array<Blank, 32> blanks_;
  BytesCache bytes_;
};

}  // namespace tfrkit
