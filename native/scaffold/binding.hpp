// Fills the members of a user's Call, and wraps its kernels for the life cycle.
#pragma once

#include <algorithm>

#include "scaffold/call.hpp"
#include "scaffold/fields.hpp"
#include "scaffold/problem.hpp"

namespace plugin::SP_TARGET {

#ifdef SP_CUDA_KERNELS
constexpr const char* kBackendName = "cuda";
constexpr sp_device kDevice = SP_DEVICE_CUDA;
#else
constexpr const char* kBackendName = "cpu";
constexpr sp_device kDevice = SP_DEVICE_CPU;
#endif

template <class Member, class Void>
void bind_tensor(Member& member, const sp_tensor& tensor, bool is_present, Void* data) {
  if (!is_present) return;
  static_cast<Descriptor&>(member) = {{}, tensor.shape.rank, tensor.type, tensor.format, true};
  std::copy_n(tensor.shape.extents, tensor.shape.rank, member.shape);
  member.data = static_cast<decltype(member.data)>(data);
}

template <class Member>
void bind_weights(Member& member, const sp::Field& field, const void* data) {
  bind_tensor(member, {{1, {field.length}}, field.type, SP_LINEAR}, field.is_given, data);
}

template <class T>
void bind_field(T& member, const sp::Field& field, int32_t index = 0) {
  if (index >= field.length) return;
  member = field.type == SP_INT32 ? static_cast<T>(sp::element_of<int32_t>(field, index))
                                  : sp::element_of<T>(field, index);
}

template <class T, int32_t kCapacity>
void bind_field(List<T, kCapacity>& member, const sp::Field& field) {
  member.length = sp::max(field.length, 0);
  for (int32_t index = 0; index < field.length; ++index) {
    bind_field(member.items[index], field, index);
  }
}

template <int32_t kCapacity>
void bind_field(Text<kCapacity>& member, const sp::Field& field) {
  member.length = sp::max(field.length, 0);
  std::copy_n(reinterpret_cast<const char*>(field.integers), member.length, member.items);
}

template <class Call, Call (*kBind)(const sp::Problem&, const sp::Launch&)>
constexpr sp::Kernel kernel_for() {
  return {[](const void* problem, int32_t threads) {
            sp::Launch launch{};
            launch.threads = threads;
            return workspace_bytes(kBind(*static_cast<const sp::Problem*>(problem), launch));
          },
          [](const void* problem, const sp::Launch& launch) -> Error {
            const Call call = kBind(*static_cast<const sp::Problem*>(problem), launch);
#ifdef SP_CUDA_KERNELS
            static_cast<void>(cudaGetLastError());  // an earlier error is not this plugin's
            if (const Error error = run(call)) return error;
            const cudaError_t status = cudaGetLastError();
            return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
#else
            return run(call);
#endif
          }};
}

}  // namespace plugin::SP_TARGET
