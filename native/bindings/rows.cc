#include "bindings/rows.h"

#include "bindings/numpy.h"

namespace tfrkit {

void Rows::Parse(const Records& records) {
  const auto add = [&](uint32_t key, Values values) {
    items_.Push(Item{values.data, key, static_cast<uint32_t>(Count(values)), values.kind});
  };
  items_.Room(PayloadBytes(records));
  parser_.ForEach(records, [&](size_t, const Parsed& parsed) {
    for (const Feature& feature : parsed.features) add(feature.key, feature.values);
    const size_t features_end = items_.size() / sizeof(Item);
    for (const FeatureList& list : parsed.lists) {
      items_.Push(Item{{}, list.key, list.end_step - list.first_step, Kind::kNone});
      for (uint32_t i = list.first_step; i != list.end_step; ++i) add(list.key, parsed.steps[i]);
    }
    ends_.push_back({features_end, items_.size() / sizeof(Item)});
  });
}

nb::object Rows::ToValues(const Item& item) {
  if (item.kind == Kind::kNone) return nb::none();
  if (item.kind == Kind::kBytes) {
    nb::object list = Own(PyList_New(item.count));
    Py_ssize_t index = 0;
    ForEachBytes(item.data,
                 [&](ByteView value) { PyList_SET_ITEM(list.ptr(), index++, bytes_.Get(value)); });
    return list;
  }
  nb::object array = NewArray(item.kind == Kind::kFloat ? NPY_FLOAT32 : NPY_INT64, item.count);
  if (item.kind == Kind::kFloat) {
    Put(ArrayData<char>(array), item.data);
  } else {
    DecodeVarints(item.data, ArrayData<int64_t>(array));
  }
  return array;
}

nb::object Rows::ToDict(size_t end, bool of_lists) {
  const Item* items = items_.as<Item>();
  nb::object dict = Own(of_lists ? PyDict_New() : _PyDict_NewPresized(end - item_));
  while (item_ != end) {
    const Item& item = items[item_++];
    const nb::object value = of_lists ? Own(PyList_New(item.count)) : ToValues(item);
    for (uint32_t step = 0; of_lists && step < item.count; ++step) {
      PyList_SET_ITEM(value.ptr(), step, ToValues(items[item_++]).release().ptr());
    }
    if (PyDict_SetItem(dict.ptr(), names_[item.key].ptr(), value.ptr()) < 0)
      throw nb::python_error();
  }
  return dict;
}

nb::object Rows::Next() {
  if (row_ == ends_.size()) return {};
  while (names_.size() < parser_.keys().size()) {
    const ByteView name = parser_.keys()[names_.size()].name;
    names_.push_back(nb::str(name.data(), name.size()));
  }
  item_ = row_ == 0 ? 0 : ends_[row_ - 1].lists;
  const RowEnd end = ends_[row_++];
  nb::object features = ToDict(end.features, false);
  if (!parser_.sequence()) return features;
  nb::dict row;
  row["context"] = features;
  row["feature_lists"] = ToDict(end.lists, true);
  return row;
}

namespace {

// A slot of its own ends the iteration without the cost of a C++ exception.
PyObject* IterNext(PyObject* self) {
  try {
    return nb::inst_ptr<Rows>(self)->Next().release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
    return nullptr;
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  }
}

PyType_Slot row_slots[] = {{Py_tp_iter, reinterpret_cast<void*>(PyObject_SelfIter)},
                           {Py_tp_iternext, reinterpret_cast<void*>(IterNext)},
                           {0, nullptr}};

}  // namespace

void BindRows(nb::module_& module) { nb::class_<Rows>(module, "_Rows", nb::type_slots(row_slots)); }

}  // namespace tfrkit
