// The scheduler. A CUDA thread is a fiber, and each warp runs as far ahead of the others as the
// barriers allow. This file is built without instrumentation: its state is not the kernels'.
#include "executor.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "fiber.hpp"
#include "shared_memory.hpp"

namespace executor {

Position position;
void* block_memory;

namespace {

constexpr unsigned kMaxThreads = 1024;
constexpr unsigned kMaxSharedBytes = 48 * 1024;
constexpr int kFailureStatus = 3;

enum class Stop { exchange, warp_barrier, block_barrier, exit };

struct Copy {
  void* shared;
  const void* global;
  size_t bytes;
};

struct Thread {
  Fiber fiber;
  Stop stop;
  Site site;
  uint64_t offer;
  std::vector<Copy> copies;

  bool waits_with(const Thread& other) const {
    return stop == other.stop && site.line == other.site.line && site.file == other.site.file;
  }
};

// A thread may reach the next barrier before another has left this one, so two orderings alternate.
struct Barrier {
  Ordering orderings[2];
  unsigned round;

  Ordering& current() { return orderings[round % 2]; }
};

struct Warp {
  Thread lanes[kLanes];
  unsigned lane_count;
  uint64_t offers[kLanes];
  Barrier barrier;

  bool has_left() const { return lanes[0].stop == Stop::exit; }
};

Warp warps[kMaxThreads / kLanes];
Barrier block_barrier;
Ordering block_start, block_end;
void (*thread_body)(void*);
void* thread_argument;
int64_t launches_until_refusal;

Warp& this_warp() { return warps[position.number / kLanes]; }
Thread& this_thread() { return this_warp().lanes[position.number % kLanes]; }

// TSan's build takes lanes, warps and blocks backwards, so a kernel can rely on no order.
uint64_t in_order(uint64_t turn, uint64_t count) { return kFindsRaces ? count - 1 - turn : turn; }

uint64_t volume(Dimensions size) { return uint64_t{size.x} * size.y * size.z; }

Dimensions coordinates(uint64_t number, Dimensions size) {
  if (number < size.x) return {static_cast<unsigned>(number), 0, 0};
  return {static_cast<unsigned>(number % size.x), static_cast<unsigned>(number / size.x % size.y),
          static_cast<unsigned>(number / size.x / size.y)};
}

bool fits(Dimensions size, Dimensions most) {
  return size.x - 1 < most.x && size.y - 1 < most.y && size.z - 1 < most.z;  // zero wraps
}

void wait_at(Stop stop, Site site) {
  Thread& thread = this_thread();
  thread.stop = stop;
  thread.site = site;
  thread.fiber.suspend();
}

void pass(Barrier& barrier, Stop stop, Site site) {
  Ordering& ordering = barrier.current();
  ordering.release();
  wait_at(stop, site);
  ordering.acquire();
}

void require_whole_warp(unsigned mask, Site site) {
  if (mask != ~0U) fail("only masks of the whole warp are supported", site);
  if (this_warp().lane_count != kLanes) fail("the mask names lanes that the block lacks", site);
}

// A fiber serves the thread of its number in every block.
void serve_blocks() {
  this_thread().fiber.entered();
  for (;;) {
    block_start.acquire();
    thread_body(thread_argument);
    if (!this_thread().copies.empty()) fail("a thread left without awaiting its copies");
    block_end.release();
    wait_at(Stop::exit, {});
  }
}

void require_together(const Thread& one, const Thread& other, const char* reason) {
  if (!one.waits_with(other)) fail(reason, (one.stop == Stop::exit ? other : one).site);
}

// Until it leaves, or reaches a barrier of the block.
void run_warp(unsigned number) {
  Warp& warp = warps[number];
  for (;;) {
    for (unsigned turn = 0; turn < warp.lane_count; ++turn) {
      position.number = number * kLanes + in_order(turn, warp.lane_count);
      position.thread = coordinates(position.number, position.block_size);
      this_thread().fiber.resume();
    }
    for (unsigned lane = 0; lane < warp.lane_count; ++lane) {
      require_together(warp.lanes[0], warp.lanes[lane],
                       "lanes diverged: some of a warp's threads wait here, and others do not");
      warp.offers[lane] = warp.lanes[lane].offer;
    }
    const Stop stop = warp.lanes[0].stop;
    if (stop == Stop::block_barrier || stop == Stop::exit) return;
    if (stop == Stop::warp_barrier) ++warp.barrier.round;
  }
}

void run_block(unsigned warp_count) {
  block_start.release();
  for (bool is_first = true;; is_first = false, ++block_barrier.round) {
    const Thread* waiting = nullptr;
    for (unsigned turn = 0; turn < warp_count; ++turn) {
      const unsigned number = in_order(turn, warp_count);
      if (is_first || !warps[number].has_left()) run_warp(number);
      if (warps[number].has_left()) continue;
      if (waiting == nullptr) waiting = warps[number].lanes;
      require_together(*waiting, warps[number].lanes[0], "warps wait at different barriers");
    }
    if (waiting == nullptr) break;
  }
  block_end.acquire();
}

}  // namespace

const char* launch(Dimensions blocks, Dimensions threads, unsigned shared_bytes,
                   void (*thread)(void*), void* argument) {
  if (!fits(blocks, {INT32_MAX, 65535, 65535})) fail("bad launch: the number of blocks");
  if (!fits(threads, {kMaxThreads, kMaxThreads, 64}) || volume(threads) > kMaxThreads) {
    fail("bad launch: the number of threads");
  }
  if (shared_bytes > kMaxSharedBytes) fail("bad launch: the size of shared memory");
  if (launches_until_refusal > 0 && --launches_until_refusal == 0) return "refused on request";
  if (std::getenv("EXECUTOR_SKIPS_KERNELS") != nullptr) return nullptr;

  const unsigned thread_count = volume(threads);
  for (unsigned number = 0; number < thread_count; ++number) {
    warps[number / kLanes].lane_count = number % kLanes + 1;
    Fiber& fiber = warps[number / kLanes].lanes[number % kLanes].fiber;
    if (!fiber.exists()) fiber.create(serve_blocks);
  }
  thread_body = thread;
  thread_argument = argument;
  position = {{}, {}, threads, blocks, 0};
  for (uint64_t turn = 0; turn < volume(blocks); ++turn) {
    position.block = coordinates(in_order(turn, volume(blocks)), blocks);
    poison_static_shared();
    block_memory = allocate_dynamic_shared(shared_bytes);
    run_block((thread_count + kLanes - 1) / kLanes);
    std::free(block_memory);
  }
  return nullptr;
}

void refuse_launch(int64_t countdown) { launches_until_refusal = countdown; }

void fail(const char* reason, Site site) {
  std::fprintf(stderr, "%s:%d: %s, in block %u\n", site.file, site.line, reason, position.block.x);
  std::_Exit(kFailureStatus);
}

void synchronize_block(Site site) { pass(block_barrier, Stop::block_barrier, site); }

void synchronize_warp(unsigned mask, Site site) {
  require_whole_warp(mask, site);
  pass(this_warp().barrier, Stop::warp_barrier, site);
}

const uint64_t* exchange(unsigned mask, uint64_t offer, Site site) {
  require_whole_warp(mask, site);
  this_thread().offer = offer;
  wait_at(Stop::exchange, site);
  return this_warp().offers;
}

void* dynamic_shared() { return block_memory; }

// The sanitizers intercept memset and memcpy, so they see both ends of a copy's flight.
void start_copy(void* shared, const void* global, size_t bytes) {
  if ((reinterpret_cast<uintptr_t>(shared) | reinterpret_cast<uintptr_t>(global)) % bytes != 0) {
    fail("an asynchronous copy is misaligned");
  }
  std::memset(shared, kPoison, bytes);
  this_thread().copies.push_back({shared, global, bytes});
}

void finish_copies() {
  std::vector<Copy>& copies = this_thread().copies;
  for (const Copy& copy : copies) std::memcpy(copy.shared, copy.global, copy.bytes);
  copies.clear();
}

}  // namespace executor
