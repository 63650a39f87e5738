/* The C interface of safe-plugins: TensorRT's safe life cycle, on memory that the caller owns.
 *
 *   sp_create or sp_restore -> [queries] -> sp_configure -> sp_enqueue, any number of times
 *
 * No function allocates, locks, throws or aborts. Each validates its arguments, returns a status
 * and explains a refusal to the recorder. A plugin needs no destruction. Functions that take a
 * const plugin may run concurrently.
 *
 * The Python loader reads this file with its preprocessor lines removed, so declarations use no
 * macros.
 */
#ifndef SAFE_PLUGINS_H
#define SAFE_PLUGINS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum {
  SP_MAX_RANK = 8,
  SP_MAX_THREADS = 1024,
  SP_PLUGIN_BYTES = 1024,  /* memory for one plugin */
  SP_PLUGIN_ALIGNMENT = 8, /* of that memory */
  SP_WORKSPACE_ALIGNMENT = 64
};

/* Enumerations travel as int32_t, so that a value out of range is an error and not undefined. */

typedef int32_t sp_status;
enum {
  SP_OK = 0,
  SP_BAD_ARGUMENT = 1,   /* a null, misaligned, overlapping or short buffer, or a bad count */
  SP_UNKNOWN_PLUGIN = 2, /* no plugin has this name and version */
  SP_BAD_FIELD = 3,
  SP_BAD_TENSOR = 4, /* a shape, type or format breaks the plugin's contract */
  SP_NOT_CONFIGURED = 5,
  SP_CORRUPT_STATE = 6, /* not a plugin, or not what sp_serialize wrote */
  SP_DEVICE_ERROR = 7   /* the device refused a launch */
};

/* The numbers are those of TensorRT's DataType. */
typedef int32_t sp_type;
enum {
  SP_FLOAT32 = 0,
  SP_FLOAT16 = 1,
  SP_INT8 = 2,
  SP_INT32 = 3,
  SP_BOOL = 4,
  SP_UINT8 = 5,
  SP_BFLOAT16 = 7,
  SP_INT64 = 8,
  SP_CHAR = 64 /* of a field that is a string, which DataType lacks */
};

/* The numbers are those of TensorRT's TensorFormat, which lacks Ascend's NC1HWC0. */
typedef int32_t sp_format;
enum {
  SP_LINEAR = 0,
  SP_HWC8 = 2,
  SP_CHW4 = 3,
  SP_CHW32 = 5,
  SP_HWC = 8,
  SP_HWC16 = 11,
  SP_NC1HWC0 = 64
};

/* Bits of the fault word. Each operator defines its result for the faults that it reports. */
enum {
  SP_FAULT_BOX_NOT_FINITE = 1,
  SP_FAULT_BATCH_INDEX = 2,
  SP_FAULT_LEVEL = 4,
  SP_FAULT_VALUE_NOT_FINITE = 8,
  SP_FAULT_SCORE_NAN = 16,
  SP_FAULT_OVERFLOW = 32
};

/* For a plugin of your own: an index is out of range. */
enum { SP_FAULT_INDEX = 256 };

typedef struct sp_shape {
  int32_t rank;
  int64_t extents[SP_MAX_RANK];
} sp_shape;

typedef struct sp_tensor {
  sp_shape shape;
  sp_type type;
  sp_format format;
} sp_tensor;

/* An attribute of `length` elements. Weights are only described here: their `data` is ignored, and
 * their values are bound in sp_launch. */
typedef struct sp_field {
  const char* name;
  const void* data;
  sp_type type;
  int32_t length;
} sp_field;

/* Receives the reason for a refusal. `message` lives only during the call. */
typedef struct sp_recorder {
  void* context;
  void (*report)(void* context, sp_status status, const char* message);
} sp_recorder;

/* ---- Back ends: a set of kernels for one instruction set or device ---- */

typedef struct sp_backend sp_backend;

typedef int32_t sp_device;
enum { SP_DEVICE_CPU = 0, SP_DEVICE_CUDA = 1 };

/* The back ends that this processor can run, fastest first; null past the last. */
const sp_backend* sp_cpu_backend(int32_t index);

/* Defined by libsafe_plugins_cuda, the only library that links the CUDA runtime. */
const sp_backend* sp_cuda_backend(void);

/* Either result may be null. */
sp_status sp_describe_backend(const sp_backend* backend, const char** name, sp_device* device);

/* ---- Creation ---- */

typedef struct sp_plugin sp_plugin;

typedef struct sp_field_info {
  const char* name;
  sp_type type; /* weights may also be SP_FLOAT16 */
  int32_t is_weight;
  int32_t is_required;
} sp_field_info;

/* Lists the plugins, and a plugin's fields. Past the last, the status is SP_BAD_ARGUMENT. */
sp_status sp_describe_plugin(int32_t index, const char** name, const char** version);
sp_status sp_describe_field(const char* name, const char* version, int32_t index,
                            sp_field_info* info);

/* Makes a plugin in `plugin`, which points at `plugin_bytes` >= SP_PLUGIN_BYTES of memory. Copying
 * those bytes clones it. `recorder` may be null; its context must outlive the plugin. */
sp_status sp_create(sp_plugin* plugin, size_t plugin_bytes, const char* name, const char* version,
                    const sp_field* fields, int32_t field_count, const sp_recorder* recorder);

/* Writes the plugin's identity and fields, with a version and a checksum, and stores their size in
 * `state_bytes`. A null `state` with no capacity asks for the size alone. */
sp_status sp_serialize(const sp_plugin* plugin, void* state, size_t capacity, size_t* state_bytes);

/* As sp_create, from what sp_serialize wrote. */
sp_status sp_restore(sp_plugin* plugin, size_t plugin_bytes, const void* state, size_t state_bytes,
                     const sp_recorder* recorder);

/* ---- Queries that need no concrete shape ---- */

/* The numbers are those of TensorRT's DimensionOperation. */
typedef int32_t sp_operation;
enum {
  SP_SUM = 0,
  SP_PROD = 1,
  SP_MAX = 2,
  SP_MIN = 3,
  SP_SUB = 4,
  SP_EQUAL = 5,
  SP_LESS = 6,
  SP_FLOOR_DIV = 7,
  SP_CEIL_DIV = 8
};

/* Builds expressions for the plugin, which sees them only as the handles that it is given. */
typedef struct sp_shape_builder {
  void* context;
  int64_t (*constant)(void* context, int64_t value);
  /* Element `index` of a field, now `value`: a constant to TensorRT, a variable to a prover. */
  int64_t (*field)(void* context, const char* name, int32_t index, int64_t value);
  int64_t (*operation)(void* context, sp_operation operation, int64_t left, int64_t right);
} sp_shape_builder;

sp_status sp_output_count(const sp_plugin* plugin, int32_t* count);

sp_status sp_output_types(const sp_plugin* plugin, const sp_type* inputs, int32_t input_count,
                          sp_type* outputs, int32_t output_count);

/* The extents of `inputs` and `outputs` are the builder's handles. */
sp_status sp_output_shapes(const sp_plugin* plugin, const sp_shape_builder* builder,
                           const sp_shape* inputs, int32_t input_count, sp_shape* outputs,
                           int32_t output_count);

/* Whether the type and format of tensors[position] can follow those before it. `tensors` lists the
 * inputs, then the outputs. Shapes and later tensors are not read. */
sp_status sp_supports_format(const sp_plugin* plugin, int32_t position, const sp_tensor* tensors,
                             int32_t input_count, int32_t* supported);

/* ---- Running ---- */

/* Checks every rule, and chooses the kernels. A CPU back end splits its work into at most `threads`
 * tasks; the result does not depend on that number. A refusal leaves the plugin unconfigured. */
sp_status sp_configure(sp_plugin* plugin, const sp_tensor* inputs, int32_t input_count,
                       const sp_backend* backend, int32_t threads);

sp_status sp_output_tensor(const sp_plugin* plugin, int32_t index, sp_tensor* output);

sp_status sp_workspace_size(const sp_plugin* plugin, size_t* bytes);

/* A tactic is one way to launch the kernels. Those of a back end are 1 to `count`, which may be 0.
 * All give the same bits in the same workspace, at every shape, so choose by timing them. A number
 * stays valid in later releases. The default is 0, which launches as 1 does. */
sp_status sp_tactic_count(const sp_plugin* plugin, const sp_backend* backend, int32_t* count);

/* It holds until the next sp_configure, and is not serialised. */
sp_status sp_set_tactic(sp_plugin* plugin, int32_t tactic);

/* Calls task(argument, i) once for each i below `count`, on any threads, and returns when all have
 * returned. Tasks never wait for each other. */
typedef struct sp_parallel_for {
  void* context;
  void (*run)(void* context, int32_t count, void (*task)(void* argument, int32_t index),
              void* argument);
} sp_parallel_for;

/* The arrays of pointers are host memory. What they point at, the workspace and the fault word are
 * on the back end's device. A tensor is aligned to its element, and may be null if it is empty.
 * Nothing that is written may overlap another buffer. */
typedef struct sp_launch {
  const void* const* inputs;
  const void* const* weights; /* in sp_describe_field's order, without those that are absent */
  void* const* outputs;
  int32_t input_count;
  int32_t weight_count;
  int32_t output_count;
  void* workspace; /* its contents do not matter, before or after */
  size_t workspace_bytes;
  uint32_t* fault_word;                /* bits are only ever set; the caller clears them */
  void* stream;                        /* CUDA: a cudaStream_t */
  const sp_parallel_for* parallel_for; /* CPU: null runs every task on the calling thread */
} sp_launch;

/* On the CPU the outputs are ready on return. On CUDA the work is queued on the stream, with no
 * allocation, synchronisation or copy, so it can be captured in a graph. */
sp_status sp_enqueue(const sp_plugin* plugin, const sp_launch* launch);

/* The same, but the fault word is the low half of the safe runtime's RuntimeErrorInformation. A
 * stray index sets kGATHER_OOB, and a number that is not finite kNAN_CONSUMED and kINF_CONSUMED. */
sp_status sp_enqueue_with_runtime_errors(const sp_plugin* plugin, const sp_launch* launch);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
