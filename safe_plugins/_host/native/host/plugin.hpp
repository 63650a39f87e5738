// The steps of a plugin's life, whichever interface it has. A step that fails throws Refused.
#pragma once

#include <memory>

#include "expressions.hpp"
#include "fields.hpp"
#include "services.hpp"
#include "tensors.hpp"

namespace host {

using Shapes = std::vector<DimsExprs>;

struct Pointers {
  std::vector<void*> tensors;  // the inputs, then the outputs
  void* workspace;
  cudaStream_t stream;
};

class Plugin {
 public:
  virtual ~Plugin() = default;

  virtual const char* interface() const = 0;
  virtual std::unique_ptr<Plugin> clone() = 0;
  virtual std::vector<DataType> output_types(const std::vector<DataType>& inputs) = 0;
  virtual Shapes output_shapes(const Shapes& inputs, const Shapes& shape_inputs, Expressions&) = 0;
  virtual bool supports(int32_t position, const Tensors&) = 0;
  virtual void configure(const Tensors&) = 0;
  virtual size_t workspace_size(const Tensors&) = 0;
  virtual std::vector<int32_t> tactics() { return {}; }
  virtual void serialize(Writer&) = 0;

  // Makes this very object ready to enqueue.
  virtual void initialize() = 0;
  // The copy that an execution context runs.
  virtual std::unique_ptr<Plugin> attach() = 0;
  virtual void set_tactic(int32_t) {}
  virtual void change_shapes(const Tensors&) {}
  // It allocates nothing itself, as the plugin's allocations are counted meanwhile.
  virtual int32_t enqueue(const Tensors&, const Pointers&) = 0;

  // A parser keeps the fields for as long as the builder's plugins live.
  std::shared_ptr<Fields> fields;
};

inline int32_t checked_output_count(int32_t count) {
  constexpr int32_t kMaxOutputs = 1024;
  if (count < 1 || count > kMaxOutputs) {
    throw Refused("getNbOutputs returned " + std::to_string(count));
  }
  return count;
}

}  // namespace host
