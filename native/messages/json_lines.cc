#include "messages/json_lines.h"

#include "core/base64.h"
#include "core/json_text.h"
#include "core/utf8.h"
#include "messages/json_numbers.h"
#include "messages/serialize.h"

namespace tfrkit {
namespace {

class LineWriter {
 public:
  LineWriter(Scanner& scanner, JsonLines& lines)
      : scanner_(scanner), out_(lines.text), holes_(lines.holes) {}

  void Line(size_t record, FieldRun message) {
    record_ = record;
    Item(message, 0);
    out_.Push('\n');
  }

 private:
  // `depth` is that of the item, if it is a message.
  void Item(FieldRun item, int depth) {
    const PlanField& field = item.field();
    if (field.form == Form::kOpaque) return Hole(item, depth);
    if (field.form == Form::kNull) return out_.Append("null");
    if (field.form == Form::kWrapper) {
      return Item(Member(scanner_.Fields(item, depth), *field.message->shown[0]), depth + 1);
    }
    if (field.message != nullptr) return Object(item, depth);
    if (field.type == ValueType::kEnum) {
      const int found = field.enumeration->Find(item.first->bits);
      if (found >= 0) return Quoted(field.enumeration->names[found].second);
    }
    if (field.is_number()) return AppendJsonNumber(field.type, item.first->bits, out_);
    if (field.type == ValueType::kString && Text(item.first->bytes())) return;
    out_.Push('"');
    AppendBase64(item.first->bytes(), out_);
    out_.Push('"');
  }

  void Object(FieldRun message, int depth) {
    out_.Push('{');
    const size_t start = out_.size();
    ForEachField(scanner_.Fields(message, depth), [&](FieldRun run) {
      if (IsImplied(run)) return;
      out_.Append(run.field().json_key);
      if (run.field().is_map) {
        Map(run, depth + 1);
      } else if (run.field().repeated) {
        List(run, depth + 1);
      } else {
        Item(run, depth + 1);
      }
      out_.Push(',');
    });
    out_.size() == start ? out_.Push('}') : Close('}');
  }

  void List(FieldRun run, int depth) {
    out_.Push('[');
    for (const FieldValue& value : run) {
      if (run.field().type == ValueType::kFloat && value.data != nullptr) {
        AppendJsonFloats(value.bytes(), out_);
        continue;
      }
      ForEachItem(FieldRun(value), [&](FieldRun item) {
        Item(item, depth);
        out_.Push(',');
      });
    }
    Close(']');
  }

  void Map(FieldRun entries, int depth) {
    out_.Push('{');
    scanner_.ForEachPair(entries, depth, [&](FieldRun key, FieldRun value) {
      Key(key);
      out_.Push(':');
      Item(value, depth + 1);
      out_.Push(',');
    });
    Close('}');
  }

  void Key(FieldRun key) {
    const ValueType type = key.field().type;
    if (type == ValueType::kString) {
      if (!Text(key.first->bytes())) Hole(key, 0);
      return;
    }
    const bool needs_quotes = type != ValueType::kInt64 && type != ValueType::kUint64;
    if (needs_quotes) out_.Push('"');
    AppendJsonNumber(type, key.first->bits, out_);
    if (needs_quotes) out_.Push('"');
  }

  // False, with nothing written, for bytes that are not UTF-8. Proto2 lets those through.
  bool Text(ByteView text) {
    if (IsPlainAscii(text)) return Quoted(text), true;
    return IsUtf8(text) && (AppendJsonString(text, out_), true);
  }

  void Quoted(ByteView text) {
    out_.Commit(Put(Put(Put(out_.Room(text.size() + 2), "\""), text), "\""));
  }

  void Hole(FieldRun item, int depth) {
    Buffer serialized;
    const bool is_message = item.field().message != nullptr;
    if (is_message) AppendSerialized(scanner_, item, depth, serialized);
    const ByteView bytes = is_message ? serialized.view() : item.first->bytes();
    holes_.push_back({out_.size(), record_, item.field().id, std::string(bytes)});
  }

  // In place of the last comma.
  void Close(char bracket) { out_.data()[out_.size() - 1] = bracket; }

  Scanner& scanner_;
  Buffer& out_;
  std::vector<JsonHole>& holes_;
  size_t record_ = 0;
};

}  // namespace

JsonLines WriteJsonLines(Scanner& scanner, const Records& records) {
  JsonLines lines;
  lines.text.Room(4 * PayloadBytes(records));
  LineWriter writer(scanner, lines);
  scanner.ForEach(records, [&](size_t index, FieldRun message) { writer.Line(index, message); });
  return lines;
}

}  // namespace tfrkit
