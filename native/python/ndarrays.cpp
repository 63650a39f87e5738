// A Python module that reads the layouts and addresses of NumPy arrays in one step. Doing so in
// Python takes longer than a small kernel does. safe_plugins/_runtime/_ndarrays.pyi describes it.
#include <Python.h>

#include <algorithm>
#include <cstdint>
#include <memory>

namespace {

constexpr int kMaxValues = 16;
constexpr int kMaxRank = 8;

struct Release {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Reference = std::unique_ptr<PyObject, Release>;

PyObject* ndarray_type;
PyObject* dtype_name;

struct Array {
  PyObject* object;
  uintptr_t begin;
  uintptr_t end;
};

class Description {
 public:
  // These return false for what the caller must look at itself.
  bool add_input(PyObject* value) { return add(value, false); }

  bool add_out(PyObject* out) {
    if (!PyTuple_CheckExact(out)) return add(out, true);
    words_[word_count_++] = kTuple;
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(out); ++index) {
      if (!add(PyTuple_GET_ITEM(out, index), true)) return false;
    }
    return true;
  }

  // The types are objects, since the address of one that was freed could be given to another.
  PyObject* finish() {
    const Reference layouts(PyTuple_New(array_count_ + 1)), addresses(PyTuple_New(array_count_));
    if (!layouts || !addresses) return nullptr;
    for (int index = 0; index < array_count_; ++index) {
      if (!put(layouts, index, PyObject_GetAttr(arrays_[index].object, dtype_name)) ||
          !put(addresses, index, PyLong_FromSize_t(arrays_[index].begin))) {
        return nullptr;
      }
    }
    const auto* const bytes = reinterpret_cast<const char*>(words_);
    const auto size = static_cast<Py_ssize_t>(word_count_ * sizeof words_[0]);
    if (!put(layouts, array_count_, PyBytes_FromStringAndSize(bytes, size))) return nullptr;
    return PyTuple_Pack(2, layouts.get(), addresses.get());
  }

 private:
  // An array's words are its rank and its extents. These stand for other values.
  enum : Py_ssize_t { kNone = -1, kTuple = -2 };

  static bool put(const Reference& tuple, int index, PyObject* item) {
    PyTuple_SET_ITEM(tuple.get(), index, item);
    return item != nullptr;
  }

  bool add(PyObject* value, bool is_written) {
    if (++value_count_ > kMaxValues) return false;
    if (value == Py_None) {
      words_[word_count_++] = kNone;
      return true;
    }
    if (!Py_IS_TYPE(value, reinterpret_cast<PyTypeObject*>(ndarray_type))) return false;
    Py_buffer view;
    if (PyObject_GetBuffer(value, &view, PyBUF_STRIDES) != 0) {
      PyErr_Clear();
      return false;
    }
    const bool is_added = add_array(view, is_written);
    PyBuffer_Release(&view);
    return is_added;
  }

  bool add_array(const Py_buffer& view, bool is_written) {
    const auto begin = reinterpret_cast<uintptr_t>(view.buf);
    const Array array = {view.obj, begin, begin + view.len};
    const bool is_aligned = (begin & (view.itemsize - 1)) == 0;
    if (view.ndim > kMaxRank || !is_aligned || PyBuffer_IsContiguous(&view, 'C') == 0) return false;
    const auto overlaps = [&](const Array& other) {
      return array.begin < other.end && other.begin < array.end;
    };
    if (is_written && view.readonly != 0) return false;
    if (is_written && std::any_of(arrays_, arrays_ + array_count_, overlaps)) return false;
    arrays_[array_count_++] = array;
    words_[word_count_++] = view.ndim;
    for (int axis = 0; axis < view.ndim; ++axis) words_[word_count_++] = view.shape[axis];
    return true;
  }

  Array arrays_[kMaxValues];
  Py_ssize_t words_[kMaxValues * (kMaxRank + 1) + 1];
  int value_count_ = 0;
  int array_count_ = 0;
  int word_count_ = 0;
};

PyObject* describe(PyObject*, PyObject* values) {
  if (!PyTuple_Check(values) || PyTuple_GET_SIZE(values) == 0) {
    return PyErr_Format(PyExc_TypeError, "values must be a tuple that ends with out");
  }
  Description description;
  const Py_ssize_t last = PyTuple_GET_SIZE(values) - 1;
  for (Py_ssize_t index = 0; index < last; ++index) {
    if (!description.add_input(PyTuple_GET_ITEM(values, index))) Py_RETURN_NONE;
  }
  if (!description.add_out(PyTuple_GET_ITEM(values, last))) Py_RETURN_NONE;
  return description.finish();
}

PyMethodDef functions[] = {{"describe", describe, METH_O, nullptr}, {}};
PyModuleDef module = {PyModuleDef_HEAD_INIT, "_ndarrays", nullptr, -1, functions, {}, {}, {}, {}};

}  // namespace

PyMODINIT_FUNC PyInit__ndarrays() {
  const Reference numpy(PyImport_ImportModule("numpy"));
  ndarray_type = numpy ? PyObject_GetAttrString(numpy.get(), "ndarray") : nullptr;
  dtype_name = ndarray_type != nullptr ? PyUnicode_InternFromString("dtype") : nullptr;
  return dtype_name != nullptr ? PyModule_Create(&module) : nullptr;
}
