// Any bytes as a message: we must accept what protobuf accepts and find the same fields, and JSON
// and columns must come of all that we accept, whichever fields are hidden.
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/stubs/logging.h>

#include <map>

#include "fuzz/require.h"
#include "kinds.pb.h"
#include "messages/json_lines.h"
#include "messages/serialize.h"
#include "messages/to_arrow.h"

namespace tfrkit {
namespace {

namespace pb = google::protobuf;

// Gives the first `levels` of messages types of their own, as columns need. Those below are
// opaque, unless that is 0. Of a record's fields, those whose number `hidden` divides are hidden.
class Planner {
 public:
  Planner(int levels, int hidden) : hidden_(hidden), is_tree_(levels > 0) {
    FieldSpec root;
    root.declared_type = pb::FieldDescriptor::TYPE_MESSAGE;
    root.target = Type(*judge::Kinds::descriptor(), std::max(levels, 1), true);
    types_[0] = {root};
  }

  Plan Make() const { return Plan(types_, {{{{1, "LOW"}, {2, "HIGH"}, {-3, "BELOW"}}}}); }

 private:
  int Type(const pb::Descriptor& message, int levels, bool is_record) {
    const auto [found, is_new] = numbers_.try_emplace({&message, levels}, types_.size());
    if (!is_new) return found->second;
    types_.emplace_back();
    for (int i = 0; i < message.field_count(); ++i) {
      FieldSpec spec = Field(*message.field(i), levels);
      if (is_record && spec.number % hidden_ == 0) spec.form = Form::kHidden;
      types_[found->second].push_back(spec);
    }
    return found->second;
  }

  FieldSpec Field(const pb::FieldDescriptor& field, int levels) {
    FieldSpec spec;
    spec.json_key = '"' + field.name() + "\":";
    spec.number = field.number();
    spec.declared_type = field.type();
    spec.oneof = field.containing_oneof() ? 0 : -1;
    spec.repeated = field.is_repeated();
    spec.is_map = field.is_map();
    spec.has_presence = !field.is_repeated();
    spec.packed = field.is_packed();
    spec.closed = field.enum_type() != nullptr;
    spec.target = 0;
    if (field.message_type()) {
      const int below = field.is_map() ? levels : std::max(levels - 1, 0);
      spec.target = Type(*field.message_type(), below, false);
      if (is_tree_ && below == 0 && !field.is_map()) spec.form = Form::kOpaque;
    }
    return spec;
  }

  int hidden_;
  bool is_tree_;
  std::vector<std::vector<FieldSpec>> types_{1};
  std::map<std::pair<const pb::Descriptor*, int>, int> numbers_;
};

// Bytes that are equal where the known fields are, but for those that `hidden` divides.
std::optional<std::string> Judge(ByteView payload, int hidden) {
  judge::Kinds message;
  if (!message.ParseFromArray(payload.data(), payload.size())) return std::nullopt;
  message.DiscardUnknownFields();
  for (int i = 0; i < message.descriptor()->field_count(); ++i) {
    const pb::FieldDescriptor* field = message.descriptor()->field(i);
    if (field->number() % hidden == 0) message.GetReflection()->ClearField(&message, field);
  }
  std::string bytes;
  {
    pb::io::StringOutputStream stream(&bytes);
    pb::io::CodedOutputStream out(&stream);
    out.SetSerializationDeterministic(true);
    message.SerializeToCodedStream(&out);
  }
  return bytes;
}

template <typename Job>
bool Accepts(const Plan& plan, const Records& records, Job job) {
  try {
    Scanner scanner(plan, false);
    job(scanner, records);
    return true;
  } catch (const BadRecord&) {
    return false;
  }
}

void ToArrow(Scanner& scanner, const Records& records) {
  try {
    ArrowArray array = MessagesToArrow(scanner, records);
    REQUIRE(array.length == static_cast<int64_t>(records.size()));
    array.release(&array);
  } catch (const BadRecord& bad) {
    if (ByteView(bad.what()).find("not UTF-8") == ByteView::npos) throw;
    CheckMessages(scanner, records);
  }
}

template <int kHidden>
void Run(ByteView payload) {
  static const Plan plan = Planner(0, kHidden).Make(), tree = Planner(2, kHidden).Make();
  const Records records(2, {payload.data(), static_cast<uint32_t>(payload.size()), 0, 0, 0});
  const auto expected = Judge(payload, kHidden);
  const bool accepted = OnBothPaths([&] { return Accepts(plan, records, CheckMessages); });
  // What is hidden may be broken and go unseen.
  REQUIRE(accepted == expected.has_value() || (accepted && kHidden < 1000));
  REQUIRE(Accepts(plan, records, WriteJsonLines) == accepted);
  REQUIRE(Accepts(tree, records, WriteJsonLines) == accepted);
  REQUIRE(Accepts(tree, records, ToArrow) == accepted);
  if (!expected) return;
  Scanner scanner(plan, false);
  REQUIRE(Judge(SerializeMessages(scanner, {records[0]}).bytes.view(), 1000) == expected);
}

}  // namespace
}  // namespace tfrkit

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const google::protobuf::LogSilencer silencer;
  tfrkit::Run<1000>({data, size});
  tfrkit::Run<3>({data, size});
  return 0;
}
