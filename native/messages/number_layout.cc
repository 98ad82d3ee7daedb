#include "messages/number_layout.h"

namespace tfrkit {

bool NumberLayout::Learn(const PlanType& type, ByteView message) {
  if (message.size() > kMostBytes) return false;
  model_ = message;
  count_ = 0;
  uint32_t last_number = 0;
  for (WireReader reader(message); !reader.done();) {
    const auto offset = [&] { return message.size() - reader.rest().size(); };
    size_t at = offset();
    const PlanField* const field = type.Find(reader.ReadTag());
    if (field == nullptr || !field->is_number() || field->repeated || field->closed ||
        field->oneof >= 0 || field->number <= std::exchange(last_number, field->number)) {
      return false;
    }
    while (at < offset()) mask_[at++] = '\xff';
    const Place place{field, at};
    if (field->wire == kVarint) {
      for (reader.Varint(); at < offset();) mask_[at++] = '\x80';
    } else if (field->wire == kFixed32) {
      reader.Take(4);
      Store<uint32_t>(&mask_[at], 0);
    } else {
      reader.Take(8);
      Store<uint64_t>(&mask_[at], 0);
    }
    if (field->form != Form::kHidden) places_[count_++] = place;
  }
  return true;
}

}  // namespace tfrkit
