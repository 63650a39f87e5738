// The table of one instruction set's kernels.
#include "core/kernels.hpp"

namespace sp::SP_TARGET {

extern constexpr sp_backend kBackend = make_backend(SP_TARGET_NAME, SP_DEVICE_CPU);

}  // namespace sp::SP_TARGET
