// Runs CUDA kernels on the host, for tests only. See docs/cuda-testing.md.
#pragma once

#include <cstddef>
#include <cstdint>

namespace executor {

constexpr unsigned kLanes = 32;
constexpr unsigned char kPoison = 0x7F;  // repeated: a huge float or index, a half NaN, int8's top

struct Dimensions {
  unsigned x, y, z;
};

// Where the running thread is.
struct Position {
  Dimensions thread, block, block_size, grid_size;
  unsigned number;  // of the thread in its block
};
extern Position position;

// As a default argument, this names the caller's line.
struct Site {
  Site(const char* in_file = __builtin_FILE(), int at_line = __builtin_LINE())
      : file(in_file), line(at_line) {}
  const char* file;
  int line;
};

// Calls thread(argument) for each thread of each block. Returns null, or why it was refused.
// With EXECUTOR_SKIPS_KERNELS in the environment no thread runs, which leaves the host code alone.
const char* launch(Dimensions blocks, Dimensions threads, unsigned shared_bytes,
                   void (*thread)(void*), void* argument);

// Refuses the launch that is `countdown` launches away, as a device might. Zero refuses none.
void refuse_launch(int64_t countdown);

[[noreturn]] void fail(const char* reason, Site site = {});

void synchronize_block(Site site);
void synchronize_warp(unsigned mask, Site site);

// What each lane of the warp offered. As on a GPU, this does not order memory.
const uint64_t* exchange(unsigned mask, uint64_t offer, Site site);

extern void* block_memory;  // the running block's dynamic shared memory
void* dynamic_shared();
void start_copy(void* shared, const void* global, size_t bytes);
void finish_copies();

}  // namespace executor
