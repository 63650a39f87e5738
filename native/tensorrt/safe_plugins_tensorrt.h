/* What libsafe_plugins_tensorrt exports besides TensorRT's getCreators and setLoggerFinder. This
 * header needs none of TensorRT's. */
#ifndef SAFE_PLUGINS_TENSORRT_H
#define SAFE_PLUGINS_TENSORRT_H

#include "safe_plugins.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Whether these fields and tensors are a valid call of the named plugin, outputs included. The
 * fields may be those given at build time or those stored in an engine. No device is used.
 * `recorder` may be null. */
sp_status sp_tensorrt_validate(const char* name, const char* version, const sp_tensor* inputs,
                               int32_t input_count, const sp_tensor* outputs, int32_t output_count,
                               const sp_field* fields, int32_t field_count,
                               const sp_recorder* recorder);

/* The execution contexts that this thread creates from now on belong to `owner`, which is any
 * address that tells them from the others. Null ends that. */
void sp_tensorrt_set_fault_owner(const void* owner);

/* Waits for `stream`, or for all streams if it is null. Then stores and clears the SP_FAULT bits
 * that this library's plugins have set in the owner's execution contexts. SP_NOT_CONFIGURED means
 * that it has none with such a plugin, or that they have been destroyed. */
sp_status sp_tensorrt_take_owner_faults(const void* owner, void* stream, uint32_t* faults);

/* Waits for the current device, then stores and clears the SP_FAULT bits that this library's
 * plugins have set on it, in any execution context, live or destroyed. It leaves out what an owner
 * has taken, and takes nothing away from an owner. */
sp_status sp_tensorrt_take_faults(uint32_t* faults);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
