// A launch's arguments as text. CUDA passes only their addresses, so the types come from the
// kernel's mangled name, and the layouts of other types from its code. What neither gives is "?".
#pragma once

#include <cxxabi.h>

#include <cstdio>
#include <string_view>
#include <vector>

#include "parameters.hpp"
#include "regions.hpp"

namespace stand_in {

struct Signature {
  std::string name;
  std::vector<std::string> parameters;
  bool is_known = false;  // not for an extern "C" kernel
};

inline Signature parse_signature(const std::string& mangled) {
  char* const demangled = abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr);
  const std::string text = demangled != nullptr ? demangled : "";
  std::free(demangled);
  if (text.empty() || text.back() != ')') return {mangled, {}};
  Signature signature{"", {}, true};
  size_t end = text.size() - 1, at = end;
  for (int depth = 0; at-- > 0;) {
    const char letter = text[at];
    if (depth == 0 && (letter == ',' || letter == '(')) {
      const size_t start = at + (letter == ',' ? 2 : 1);
      const auto first = signature.parameters.begin();
      if (start < end) signature.parameters.insert(first, text.substr(start, end - start));
      end = at;
      if (letter == '(') break;
    } else {
      depth += (letter == ')' || letter == '>') - (letter == '(' || letter == '<');
    }
  }
  const size_t start = text.rfind("void ", 0) == 0 ? 5 : 0;
  signature.name = text.substr(start, end - start);
  return signature;
}

// Empty unless the type is a pointer or a number.
inline std::string describe_argument(std::string_view type, const void* argument) {
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), type) != names.end();
  };
  if (type.back() == '*') return the<Regions>().describe_with_content(load<void*>(argument));
  if (is({"bool", "char", "signed char", "unsigned char"})) {
    return std::to_string(load<int8_t>(argument));
  }
  if (is({"short", "unsigned short", "__half", "__nv_bfloat16"})) {
    return std::to_string(load<int16_t>(argument));
  }
  if (is({"int", "unsigned int"})) return std::to_string(load<int32_t>(argument));
  if (is({"long", "unsigned long", "long long", "unsigned long long"})) {
    const void* const address = load<void*>(argument);
    if (the<Regions>().around(address) != nullptr) return the<Regions>().describe(address);
    return std::to_string(load<int64_t>(argument));
  }
  char text[32] = "";
  if (type == "float") std::snprintf(text, sizeof text, "%.9g", load<float>(argument));
  if (type == "double") std::snprintf(text, sizeof text, "%.17g", load<double>(argument));
  return text;
}

// A struct may also hold a pointer to host memory, which the kernel never follows.
inline bool is_mapped(uintptr_t address) {
  const uintptr_t page = address - address % getpagesize();
  return address > UINT32_MAX && msync(reinterpret_cast<void*>(page), 1, MS_ASYNC) == 0;
}

// The bytes that have this use, as pointers and as 32-bit words, each after its offset.
inline std::string describe_bytes(const Parameter& uses, const char* argument, Use use) {
  std::string text;
  for (size_t at = 0; at < uses.size(); at += sizeof(uint32_t)) {
    char bytes[sizeof(void*)] = {};
    size_t in_word = 0, in_pointer = 0;
    for (size_t index = 0; index < sizeof bytes && at + index < uses.size(); ++index) {
      if (uses[at + index] != use) continue;
      bytes[index] = argument[at + index];
      in_word += index < sizeof(uint32_t), ++in_pointer;
    }
    if (in_word == 0) continue;
    text += (text.empty() ? "+" : ", +") + std::to_string(at) + ": ";
    const bool is_whole = at % sizeof bytes == 0 && in_pointer == sizeof bytes;
    if (is_whole && is_mapped(load<uintptr_t>(bytes))) {
      text += the<Regions>().describe_with_content(load<void*>(bytes));
      at += sizeof(uint32_t);
    } else {
      text += std::to_string(load<int32_t>(bytes));
    }
  }
  return "{" + text + "}";
}

struct Arguments {
  std::string certain, possibly_padding;
};

inline Arguments describe_arguments(const Signature& signature,
                                    const std::vector<Parameter>& layouts, void** arguments) {
  const std::vector<std::string>& types = signature.parameters;
  const size_t count = signature.is_known ? types.size() : layouts.size();
  if (count == 0) return {signature.is_known ? "()" : "(?)", ""};
  if (arguments == nullptr) return {"(?)", ""};
  Arguments all;
  for (size_t index = 0; index < count; ++index) {
    const char* const argument = static_cast<const char*>(arguments[index]);
    std::string text = signature.is_known ? describe_argument(types[index], argument) : "";
    if (text.empty() && layouts.size() == count) {
      text = describe_bytes(layouts[index], argument, Use::read);
      all.possibly_padding += describe_bytes(layouts[index], argument, Use::unknown);
    }
    all.certain += (index ? ", " : "(") + (text.empty() ? "?" : text);
  }
  all.certain += ")";
  return all;
}

}  // namespace stand_in
