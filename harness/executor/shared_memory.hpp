// A block's shared memory, which starts full of poison.
#pragma once

#include <cstddef>

namespace executor {

// Every __shared__ variable of the program.
void poison_static_shared();

// Exactly `bytes`, aligned to 16. The caller frees it.
void* allocate_dynamic_shared(size_t bytes);

}  // namespace executor
