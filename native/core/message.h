// Writes one Example or SequenceExample, laid out as protobuf does: keys in order, lists packed.
#pragma once

#include "core/values.h"

namespace tfrkit {

// Borrows names and values until `Write`.
class Message {
 public:
  explicit Message(bool sequence) : sequence_(sequence) {}

  void AddFeature(ByteView name, Values values) {
    features_.push_back({name, values_.size(), values_.size() + 1});
    values_.push_back(values);
  }
  void AddList(ByteView name) { lists_.push_back({name, values_.size(), values_.size()}); }
  // To the list that was added last, before anything else is.
  void AddStep(Values values) {
    values_.push_back(values);
    ++lists_.back().end;
  }

  // Appends the message and starts a new one. Throws BadRecord, and appends nothing, if a key is
  // repeated or the message is over the limit.
  void Write(Payloads& out);
  void Clear();

 private:
  struct Entry {
    ByteView name;
    size_t begin;
    size_t end;
    size_t value_size = 0;
  };

  size_t Arrange(std::vector<Entry>& entries, bool is_list) const;
  char* PutMap(char* out, const std::vector<Entry>& entries, bool is_list) const;

  bool sequence_;
  std::vector<Entry> features_;
  std::vector<Entry> lists_;
  std::vector<Values> values_;
};

}  // namespace tfrkit
