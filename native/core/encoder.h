// Builds records from values, and holds each feature to the kind that it had first.
#pragma once

#include <map>

#include "core/message.h"

namespace tfrkit {

// A record is any number of features and lists, then `EndRecord`. Every method may throw
// BadRecord; `DropRecord` then forgets the record and the kinds that it brought.
class Encoder {
 public:
  explicit Encoder(bool sequence) : sequence_(sequence), message_(sequence) {}

  struct Feature {
    ByteView name;
    bool is_list = false;
    Kind kind = Kind::kNone;
    bool narrowed = false;
  };

  bool sequence() const { return sequence_; }

  // The reference lasts as long as the encoder.
  Feature& Find(ByteView name, bool is_list);

  // Values go between `BeginValues` and `EndValues`: one feature's, or one step's after
  // `BeginList`. Integers among floats become floats.
  void BeginList(const Feature& list) { message_.AddList(list.name); }
  void BeginValues(Feature& feature);
  // For a list that may be empty.
  void Declare(Kind kind) {
    if (TFRKIT_LIKELY(kind == feature_->kind)) {
      kind_ = kind;
    } else {
      DeclareUnusual(kind);
    }
  }
  void AddInt64(int64_t value) {
    if (!TFRKIT_LIKELY(kind_ == Kind::kInt64)) return AddUnusualInt64(value);
    AppendInt64Value(value, *data_);
  }
  void AddInt64s(const int64_t* values, size_t count);
  void AddDouble(double value);
  void AddFloats(ByteView packed);
  void AddBytes(ByteView value);
  void EndValues();
  void AddNoKind(const Feature& feature) { Attach(feature, {}); }

  void EndRecord(Payloads& out);
  void DropRecord();

  // Throws BadRecord about the feature whose values are being added.
  [[noreturn]] void Refuse(const std::string& cause) const;

  // The features in which a value was changed to fit a float, each told once.
  std::vector<std::string> TakeNarrowed() { return std::exchange(narrowed_, {}); }

 private:
  void DeclareUnusual(Kind kind);
  void AddUnusualInt64(int64_t value);
  void Attach(const Feature& feature, Values values);
  void NoteNarrowing();

  bool sequence_;
  std::map<std::string, Feature, std::less<>> features_[2];
  std::vector<std::string> narrowed_;

  Message message_;
  Scratch scratch_;
  std::vector<Feature*> newly_typed_;
  std::vector<Feature*> newly_narrowed_;

  Feature* feature_ = nullptr;
  Buffer* data_ = nullptr;
  Kind kind_ = Kind::kNone;
};

}  // namespace tfrkit
