/* Puts our loops into NumPy's ufuncs, by PyUFunc_ReplaceLoopBySignature. All that is used of Python
 * is in its stable ABI, and is looked up in the running interpreter. */
#include "shim/numpy/install.h"
#include "shim/numpy/loops.h"

#include <dlfcn.h>
#include <stdatomic.h>

/* From numpy/ndarraytypes.h, __multiarray_api.h and __ufunc_api.h. */
static const int type_numbers[TYPES] = {
    [TYPE_S] = 11, [TYPE_D] = 12, [TYPE_C] = 14, [TYPE_Z] = 15, [TYPE_INT32] = 5};
enum { SLOT_ABI_VERSION = 0, SLOT_REPLACE_LOOP = 30 };
enum { ABI_1 = 0x01000009, ABI_2 = 0x02000000 };

/* Python may run a pending call between any two steps of its import machinery. */
enum { MOST_TRIES = 20000 };

#define PYTHON_CALLS(X)                                                                            \
  X(int, Py_IsInitialized, (void))                                                                 \
  X(int, Py_AddPendingCall, (int (*)(void *), void *))                                             \
  X(void *, PyImport_GetModuleDict, (void))                                                        \
  X(void *, PyModule_GetDict, (void *))                                                            \
  X(void *, PyDict_GetItemString, (void *, const char *))                                          \
  X(void *, PyObject_GetAttrString, (void *, const char *))                                        \
  X(void *, PyCapsule_GetPointer, (void *, const char *))                                          \
  X(int, PyUnicode_CompareWithASCIIString, (void *, const char *))                                 \
  X(void *, PyUnicode_FromObject, (void *))                                                        \
  X(void, Py_DecRef, (void *))                                                                     \
  X(void, PyErr_Clear, (void))

static struct {
#define X(result, name, parameters) result(*name) parameters;
  PYTHON_CALLS(X)
#undef X
} python;

static void *checked(void *object) {
  if (!object)
    python.PyErr_Clear();
  return object;
}

/* These two borrow their results. They take and may return nullptr, and set no exception. */
static void *module(const char *name) {
  return python.PyDict_GetItemString(python.PyImport_GetModuleDict(), name);
}

static void *member(void *of_module, const char *name) {
  void *members = of_module ? checked(python.PyModule_GetDict(of_module)) : nullptr;
  return members ? python.PyDict_GetItemString(members, name) : nullptr;
}

static void **api_table(void *core, const char *name) {
  void *capsule = member(core, name);
  return (void **)(capsule ? checked(python.PyCapsule_GetPointer(capsule, nullptr)) : nullptr);
}

static bool has_signature(void *ufunc, const char *expected) {
  void *value = ufunc ? checked(python.PyObject_GetAttrString(ufunc, "signature")) : nullptr;
  void *text = value ? checked(python.PyUnicode_FromObject(value)) : nullptr;
  const bool is_expected = text && !python.PyUnicode_CompareWithASCIIString(text, expected);
  python.Py_DecRef(text);
  python.Py_DecRef(value);
  return is_expected;
}

typedef int replace_call(void *ufunc, loop_function *, const int *types, loop_function **original);

/* numpy.linalg computes in double precision, whatever it is given. */
static void replace_loops(const gufunc *g, void *ufunc, replace_call *replace) {
  for (precision p = 0; p < PRECISIONS; p++) {
    int types[GUFUNC_OPERANDS];
    for (int i = 0; g->types[i]; i++)
      types[i] = type_numbers[gufunc_type(g, i, p)];
    loop_function *entry;
    loop *l = g == gufuncs || precision_is_double(p) ? loop_make(g, p, &entry) : nullptr;
    if (l && replace(ufunc, entry, types, &l->original))
      python.PyErr_Clear();
  }
}

static void replace_all(void *core, void *linalg) {
  void **arrays = api_table(core, "_ARRAY_API"), **ufuncs = api_table(core, "_UFUNC_API");
  const unsigned abi = arrays && ufuncs ? ((unsigned (*)(void))arrays[SLOT_ABI_VERSION])() : 0;
  for (const gufunc *g = gufuncs; g->name && (abi == ABI_1 || abi == ABI_2); g++) {
    void *ufunc = member(g == gufuncs ? core : linalg, g->name);
    const bool is_old = !ufunc && g->old_name;
    ufunc = is_old ? member(linalg, g->old_name) : ufunc;
    if (has_signature(ufunc, is_old ? g->old_signature : g->signature))
      replace_loops(g, ufunc, (replace_call *)ufuncs[SLOT_REPLACE_LOOP]);
  }
}

/* Runs on Python's main thread, with the interpreter's lock. lstsq is the last ufunc to be made. */
static int install(void *) {
  static int tries;
  void *linalg = module("numpy.linalg._umath_linalg");
  if (member(linalg, "lstsq") || member(linalg, "lstsq_n")) {
    void *core = module("numpy._core._multiarray_umath");
    replace_all(core ? core : module("numpy.core._multiarray_umath"), linalg);
  } else if (++tries < MOST_TRIES)
    python.Py_AddPendingCall(install, nullptr);
  return 0;
}

bool numpy_is_module(const char *path) { return strstr(path, "/_umath_linalg.") != nullptr; }

void numpy_install_later(const char *path) {
  static _Atomic bool is_asked;
  bool has_python = !atomic_exchange(&is_asked, true);
#define X(result, name, parameters)                                                                \
  has_python = has_python && (python.name = dlsym(RTLD_DEFAULT, #name));
  PYTHON_CALLS(X)
#undef X
  if (has_python && python.Py_IsInitialized()) {
    loops_set_module(path);
    python.Py_AddPendingCall(install, nullptr);
  }
}
