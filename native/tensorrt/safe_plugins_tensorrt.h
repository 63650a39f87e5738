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

/* Waits for the current device, then stores and clears the SP_FAULT bits that this library's
 * plugins have set on it, in any engine. */
sp_status sp_tensorrt_take_faults(uint32_t* faults);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
