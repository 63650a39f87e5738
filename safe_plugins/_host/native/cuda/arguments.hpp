// A launch's arguments as text. CUDA passes only their addresses, so the types come from the
// kernel's mangled name. That does not give a struct's size, and a struct is shown as "?".
#pragma once

#include <cxxabi.h>

#include <cstdio>
#include <string_view>
#include <vector>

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

template <class T>
T load(const void* argument) {
  T value;
  std::memcpy(&value, argument, sizeof value);
  return value;
}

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
  char text[32] = "?";
  if (type == "float") std::snprintf(text, sizeof text, "%.9g", load<float>(argument));
  if (type == "double") std::snprintf(text, sizeof text, "%.17g", load<double>(argument));
  return text;
}

inline std::string describe_arguments(const Signature& signature, void** arguments) {
  if (!signature.is_known || (arguments == nullptr && !signature.parameters.empty())) return "(?)";
  std::string text;
  for (size_t index = 0; index < signature.parameters.size(); ++index) {
    text += (index ? ", " : "") + describe_argument(signature.parameters[index], arguments[index]);
  }
  return "(" + text + ")";
}

}  // namespace stand_in
