// The device that the stand-in claims to be: compute capability 8.0. Its limits on a launch are
// those of every current GPU, but for the shared memory that a kernel can opt in to.
#pragma once

namespace stand_in {

constexpr int kMajor = 8, kMinor = 0;
constexpr int kMultiprocessors = 108, kThreadsPerMultiprocessor = 2048, kRegisters = 65536;
constexpr int kWarpSize = 32, kMaxThreads = 1024;
constexpr int kMaxBlock[] = {1024, 1024, 64}, kMaxGrid[] = {2147483647, 65535, 65535};
constexpr int kSharedBytes = 48 << 10, kOptInSharedBytes = 163 << 10;
constexpr int kSharedBytesPerMultiprocessor = 164 << 10, kCacheBytes = 40 << 20;
constexpr unsigned long long kMemoryBytes = 40ULL << 30;

}  // namespace stand_in
