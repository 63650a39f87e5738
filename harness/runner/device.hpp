// What the runner needs of a device. cpu.cpp and the CUDA host executor each supply it.
#pragma once

#include <cstdint>

#include "safe_plugins.h"

namespace runner {

// Null past the last.
const sp_backend* backend(int32_t index);

// May be null.
const sp_parallel_for* thread_pool(int32_t threads);

// Refuses the launch that is `countdown` launches away, as a GPU might. Zero refuses none.
void refuse_launch(int64_t countdown);

}  // namespace runner
