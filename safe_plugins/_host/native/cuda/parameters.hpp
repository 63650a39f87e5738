// Which bytes of its parameters a kernel reads. Only these tell a struct's members from its
// padding: a member that a copy of the plugin forgot to set is as indeterminate as padding is.
#pragma once

#include <algorithm>
#include <map>

#include "fat_binary.hpp"

namespace stand_in {

enum class Use { unread, unknown, read };
using Parameter = std::vector<Use>;  // for each byte
using Words = std::vector<std::string_view>;

inline Words split(std::string_view text, const char* separators) {
  Words words;
  for (size_t at = 0; (at = text.find_first_not_of(separators, at)) != text.npos;) {
    at += words.emplace_back(text.substr(at, text.find_first_of(separators, at) - at)).size();
  }
  return words;
}

inline bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

// Of the first type, such as .b32, in a declaration or an opcode.
inline size_t type_bytes(std::string_view text) {
  for (const std::string_view word : split(text, ". \t\n")) {
    const bool is_type = word.size() > 1 && std::strchr("bfsu", word[0]) && std::isdigit(word[1]);
    if (is_type) return std::atoi(&word[1]) / 8;
  }
  return 0;
}

class PtxKernel {
 public:
  PtxKernel(std::string_view declarations, std::string_view body, Use unloaded) {
    for (const std::string_view declaration : split(declarations, ",")) {
      declare(declaration, unloaded);
    }
    for (const std::string_view statement : split(body, ";")) note(statement);
    for (const Words& words : loads_) mark_loaded(words);
  }

  std::vector<Parameter> parameters;

 private:
  // `.param .u32 name`, or `.param .align 8 .b8 name[24]` for a struct.
  void declare(std::string_view declaration, Use unloaded) {
    const Words words = split(declaration, " \t\n[]");
    if (words.size() < 3) return;
    const bool is_struct = std::isdigit(words.back()[0]);
    addresses_[words.end()[is_struct ? -2 : -1]] = parameters.size();
    parameters.emplace_back(type_bytes(declaration) * (is_struct ? std::atoi(&words.back()[0]) : 1),
                            is_struct ? unloaded : Use::read);
  }

  void note(std::string_view statement) {
    Words words = split(statement, " \t\n,{}[]+");
    const auto from = [&](std::string_view opcode) {
      return std::find_if(words.begin(), words.end(),
                          [&](std::string_view word) { return starts_with(word, opcode); });
    };
    if (from("ld.param") != words.end()) {
      loads_.emplace_back(from("ld.param"), words.end());
      return;
    }
    if (words.end() - from("mov.") == 3 && addresses_.count(words.back()) != 0 &&
        addresses_.emplace(words.end()[-2], addresses_[words.back()]).second) {
      return;
    }
    // A struct is copied with its padding, and a word that is taken apart may have some in it.
    const bool is_copy = from("st.") != words.end() && from("st.global") == words.end();
    const bool is_split = from("prmt.") != words.end() || from("bfe.") != words.end();
    const Use use = is_copy || is_split ? Use::unknown : Use::read;
    for (const std::string_view word : words) {
      registers_[word] = std::max(registers_[word], use);
      // Any byte may be read through an address that is computed or passed on.
      if (addresses_.count(word) != 0) mark(addresses_[word], 0, SIZE_MAX, Use::unknown);
    }
  }

  // The opcode, a register for each element, the address, and an offset unless that is 0.
  void mark_loaded(const Words& words) {
    const bool has_offset = std::isdigit(words.back()[0]) || words.back()[0] == '-';
    const size_t address = words.size() - (has_offset ? 2 : 1), bytes = type_bytes(words[0]);
    if (addresses_.count(words[address]) == 0) return;
    size_t offset = has_offset ? std::atoi(&words.back()[0]) : 0;
    for (size_t element = 1; element < address; ++element, offset += bytes) {
      mark(addresses_[words[address]], offset, offset + bytes, registers_[words[element]]);
    }
  }

  void mark(size_t position, size_t begin, size_t end, Use use) {
    Parameter& bytes = parameters[position];
    for (size_t at = begin; at < std::min(end, bytes.size()); ++at) {
      bytes[at] = std::max(bytes[at], use);
    }
  }

  std::map<std::string_view, size_t> addresses_;  // a parameter's name, or a register that has it
  std::map<std::string_view, Use> registers_;
  std::vector<Words> loads_;
};

// Empty if the kernel is not in the code.
inline std::vector<Parameter> read_parameters(const DeviceCode& code, const std::string& kernel) {
  const std::string_view ptx = code.ptx;
  const std::string heading = ".entry " + kernel + "(";
  if (size_t start = ptx.find(heading); start != ptx.npos) {
    start += heading.size();
    const size_t body = ptx.find(')', start);
    size_t end = ptx.find('{', body);
    for (int depth = 1; depth > 0 && end != ptx.npos;) {
      end = ptx.find_first_of("{}", end + 1);
      depth += end != ptx.npos && ptx[end] == '{' ? 1 : -1;
    }
    const Use unloaded = code.is_ptx_older ? Use::unknown : Use::unread;
    return PtxKernel(ptx.substr(start, body - start), ptx.substr(body, end - body), unloaded)
        .parameters;
  }
  std::vector<Parameter> parameters;
  for (const size_t bytes : parameter_sizes(code.cubin, kernel)) {
    parameters.emplace_back(bytes, Use::unknown);
  }
  return parameters;
}

}  // namespace stand_in
