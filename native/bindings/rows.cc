#include "bindings/rows.h"

namespace tfrkit {

TFRKIT_INLINE void Rows::Add(const Item& item) {
  char* const room = items_.Room(sizeof item);
  // A field at a time, since a copy of the whole would wait for its parts to be stored.
  new (room) Item{item.data, item.key, item.count, item.kind};
  items_.Commit(room + sizeof item);
}

void Rows::Parse(const Records& records) {
  const auto add = [&](uint32_t key, Values values) {
    Add({values.data, key, static_cast<uint32_t>(Count(values)), values.kind});
  };
  items_.Room(PayloadBytes(records));
  parser_.ForEach(records, [&](size_t, const Parsed& parsed) {
    for (const Feature& feature : parsed.features) add(feature.key, feature.values);
    const size_t features_end = items_.size() / sizeof(Item);
    for (const FeatureList& list : parsed.lists) {
      Add({{}, list.key, list.end_step - list.first_step, Kind::kNone});
      for (uint32_t i = list.first_step; i != list.end_step; ++i) add(list.key, parsed.steps[i]);
    }
    ends_.push_back({features_end, items_.size() / sizeof(Item)});
  });
}

TFRKIT_INLINE nb::object Rows::ToValues(const Item& item) {
  if (item.kind == Kind::kNone) return nb::none();
  SpareValues& spares = keys_[item.key].spares;
  const bool is_small = item.data.size() <= SpareValues::kMostBytes;
  if (!is_small) KeepFreedPages();
  if (item.kind == Kind::kBytes) {
    nb::object list = is_small ? spares.List(item.count) : Own(PyList_New(item.count));
    Py_ssize_t index = 0;
    ForEachBytes(item.data, [&](ByteView value) {
      if (PyList_SetItem(list.ptr(), index++, bytes_.Get(value)) < 0) throw nb::python_error();
    });
    return list;
  }
  const int type = item.kind == Kind::kFloat ? NPY_FLOAT32 : NPY_INT64;
  nb::object array = is_small ? spares.Array(type, item.count) : NewArray(type, item.count);
  if (item.kind == Kind::kFloat) {
    Put(ArrayData<char>(array), item.data);
  } else {
    DecodeVarints(item.data, ArrayData<int64_t>(array));
  }
  return array;
}

// Copying a dict that has the keys costs less than growing a new one.
nb::object Rows::NewDict(const Item* first, size_t count) {
  size_t sum = 0;
  for (size_t i = 0; i < count; ++i) sum += first[i].key;
  Blank& blank = blanks_[sum % blanks_.size()];
  const auto same_key = [](const Item& a, const Item& b) { return a.key == b.key; };
  if (!std::equal(first, first + count, blank.first, blank.first + blank.count, same_key)) {
    blank = {first, count, {}};
    return Own(PyDict_New());
  }
  if (!blank.dict.is_valid()) {
    blank.dict = Own(PyDict_New());
    for (size_t i = 0; i < count; ++i) blank.dict[keys_[first[i].key].name] = nb::none();
  }
  return Own(PyDict_Copy(blank.dict.ptr()));
}

nb::object Rows::ToDict(size_t first, size_t end, bool of_lists) {
  nb::object dict = of_lists ? Own(PyDict_New()) : NewDict(items_.as<Item>() + first, end - first);
  for (const Item* next = items_.as<Item>() + first; next != items_.as<Item>() + end;) {
    const Item& item = *next++;
    const nb::object value = of_lists ? Own(PyList_New(item.count)) : ToValues(item);
    for (uint32_t step = 0; of_lists && step < item.count; ++step) {
      PyList_SET_ITEM(value.ptr(), step, ToValues(*next++).release().ptr());
    }
    if (PyDict_SetItem(dict.ptr(), keys_[item.key].name.ptr(), value.ptr()) < 0) {
      throw nb::python_error();
    }
  }
  return dict;
}

nb::object Rows::Next() {
  ImportNumPy();
  if (row_ == ends_.size()) return {};
  while (keys_.size() < parser_.keys().size()) {
    const ByteView name = parser_.keys()[keys_.size()].name;
    keys_.push_back({nb::str(name.data(), name.size()), {}});
  }
  const size_t first = row_ == 0 ? 0 : ends_[row_ - 1].lists;
  const RowEnd end = ends_[row_++];
  nb::object features = ToDict(first, end.features, false);
  if (!parser_.sequence()) return features;
  nb::dict row;
  row["context"] = features;
  row["feature_lists"] = ToDict(end.features, end.lists, true);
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
