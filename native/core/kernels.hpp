// The kernels that every back end defines, in the namespace that the build names as SP_TARGET.
#pragma once

#include <cstdint>

#include "core/backend.hpp"
#include "core/operators.hpp"

namespace sp {

#define SP_DECLARE_PROBLEM(Problem) struct Problem;
SP_FOR_EACH_OPERATOR(SP_DECLARE_PROBLEM)
#undef SP_DECLARE_PROBLEM

}  // namespace sp

namespace sp::SP_TARGET {

// Neither is called if every output is empty.
#define SP_DECLARE_KERNEL(Problem)                                  \
  int64_t workspace_bytes(const Problem& problem, int32_t threads); \
  DeviceError run(const Problem& problem, const Launch& launch);
SP_FOR_EACH_OPERATOR(SP_DECLARE_KERNEL)
#undef SP_DECLARE_KERNEL

template <class Problem>
constexpr Kernel kernel_for() {
  return {[](const void* problem, int32_t threads) {
            return workspace_bytes(*static_cast<const Problem*>(problem), threads);
          },
          [](const void* problem, const Launch& launch) {
            return run(*static_cast<const Problem*>(problem), launch);
          }};
}

constexpr sp_backend make_backend(const char* name, sp_device device) {
#define SP_LIST_KERNEL(Problem) kernel_for<Problem>(),
  return {kBackendSignature, name, device, {SP_FOR_EACH_OPERATOR(SP_LIST_KERNEL)}};
#undef SP_LIST_KERNEL
}

}  // namespace sp::SP_TARGET
