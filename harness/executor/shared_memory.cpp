#include "shared_memory.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <vector>

#include "executor.hpp"

extern "C" char __ehdr_start[];  // the linker's name for where the program is loaded

namespace executor {
namespace {

constexpr char kMangledTag[] = "B6shared";  // of __shared__, in language.hpp

// A user's TSan build has zeros. A huge index would end the kernel before its race was seen.
#ifdef EXECUTOR_ZEROES_SHARED
constexpr unsigned char kFill = 0;
#else
constexpr unsigned char kFill = kPoison;
#endif

struct Variable {
  char* address;
  size_t bytes;
};

// The file that holds the kernels, which may be a library. The loader has no name for a program.
const char* own_file() {
  Dl_info unused;
  link_map* own = nullptr;
  dladdr1(__ehdr_start, &unused, reinterpret_cast<void**>(&own), RTLD_DL_LINKMAP);
  return own != nullptr && *own->l_name != '\0' ? own->l_name : "/proc/self/exe";
}

// They are plain statics, so that ASan surrounds each with red zones. Only the program's symbol
// table lists them.
std::vector<Variable> find_static_shared() {
  const int program = open(own_file(), O_RDONLY);
  const auto* file = static_cast<const char*>(
      mmap(nullptr, lseek(program, 0, SEEK_END), PROT_READ, MAP_PRIVATE, program, 0));
  close(program);
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(file);
  const auto* sections = reinterpret_cast<const Elf64_Shdr*>(file + header->e_shoff);
  char* base = header->e_type == ET_DYN ? __ehdr_start : nullptr;

  std::vector<Variable> variables;
  for (const Elf64_Shdr* table = sections; table < sections + header->e_shnum; ++table) {
    if (table->sh_type != SHT_SYMTAB) continue;
    const char* names = file + sections[table->sh_link].sh_offset;
    const auto* first = reinterpret_cast<const Elf64_Sym*>(file + table->sh_offset);
    for (const Elf64_Sym* symbol = first; symbol < first + table->sh_size / sizeof *first;
         ++symbol) {
      const char* name = names + symbol->st_name;
      if (std::strncmp(name, "_Z", 2) == 0 && std::strstr(name, kMangledTag) != nullptr) {
        variables.push_back({base + symbol->st_value, symbol->st_size});
      }
    }
  }
  return variables;
}

}  // namespace

void poison_static_shared() {
  static const std::vector<Variable> variables = find_static_shared();
  for (const Variable variable : variables) {
    // Not memset, which TSan would follow for every variable of every kernel. The build keeps the
    // compiler from turning this loop into one.
    for (size_t at = 0; at < variable.bytes; ++at) variable.address[at] = kFill;
  }
}

void* allocate_dynamic_shared(size_t bytes) {
  return bytes == 0 ? nullptr : std::memset(std::malloc(bytes), kFill, bytes);
}

}  // namespace executor
