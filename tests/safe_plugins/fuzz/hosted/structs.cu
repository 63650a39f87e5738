// Kernels that take what a mangled name does not describe, with nvcc's own launches.
#include <cstdlib>
#include <cstring>

enum class Mode : char { plain, lost };

struct Padded {
  char sign;
  const float* bias;
  bool is_biased;
  int gain;
  float* y;
  const char* name;  // on the host, and elsewhere in each launch
};

struct Table {
  long count;
  int gains[3];
};

__global__ void by_struct(Padded all) {
  all.y[threadIdx.x] =
      all.sign * all.gain + (all.is_biased ? *all.bias : 0) + (all.name != nullptr);
}

__global__ void by_enum(float* y, Mode mode) { y[0] = mode == Mode::lost; }
__global__ void by_table(float* y, Table table) { y[0] = table.gains[threadIdx.x % table.count]; }
extern "C" __global__ void by_c(float* y, int gain) { y[0] = gain; }

// The padding differs in each launch, unless ZEROED is set.
extern "C" void launch(const char* kernel, float* y, const float* bias, int gain,
                       cudaStream_t stream) {
  static int launches = 0;
  const int padding = std::getenv("ZEROED") != nullptr ? 0 : ++launches;
  Padded all;
  std::memset(&all, padding, sizeof all);
  all.sign = 1, all.bias = bias, all.is_biased = true, all.gain = gain, all.y = y;
  static char names[64];
  all.name = &names[launches % sizeof names];
  Table table;
  std::memset(&table, padding, sizeof table);
  table.count = 3, table.gains[0] = table.gains[1] = table.gains[2] = gain;
  if (std::strcmp(kernel, "struct") == 0) by_struct<<<1, 1, 0, stream>>>(all);
  if (std::strcmp(kernel, "enum") == 0) by_enum<<<1, 1, 0, stream>>>(y, Mode(gain == 1));
  if (std::strcmp(kernel, "table") == 0) by_table<<<1, 4, 0, stream>>>(y, table);
  if (std::strcmp(kernel, "c") == 0) by_c<<<1, 1, 0, stream>>>(y, gain);
}
