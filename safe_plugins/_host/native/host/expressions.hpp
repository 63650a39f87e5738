// An IExprBuilder that evaluates each expression at several shapes of a profile at once.
#pragma once

#include <algorithm>
#include <deque>
#include <limits>

#include "tensorrt.hpp"
#include "wire.hpp"

namespace host {

class Extent : public IDimensionExpr, apiv::VDimensionExpr {
 public:
  Extent() { mImpl = this; }
  ~Extent() noexcept override = default;

  bool isConstant() const override { return is_constant; }
  bool isSizeTensor() const override { return is_size_tensor; }
  int64_t getConstantValue() const override {
    return is_constant ? values[0] : std::numeric_limits<int64_t>::min();
  }

  std::vector<int64_t> values;  // at each shape; for a data-dependent size, its upper bound
  bool is_constant = true;
  bool is_size_tensor = false;
  bool is_defined = true;  // not after a division by zero or an overflow
};

class Expressions : public IExprBuilder, apiv::VExprBuilder {
 public:
  explicit Expressions(size_t shape_count) : shape_count_(shape_count) { mImpl = this; }
  ~Expressions() noexcept override = default;

  size_t shape_count() const { return shape_count_; }

  const IDimensionExpr* given(std::vector<int64_t> values) {
    Extent& extent = made_.emplace_back();
    extent.is_constant = std::equal(values.begin() + 1, values.end(), values.begin());
    extent.values = std::move(values);
    return &extent;
  }

  const IDimensionExpr* constant(int64_t value) override {
    return given(std::vector<int64_t>(shape_count_, value));
  }

  const IDimensionExpr* operation(DimensionOperation operation, const IDimensionExpr& first,
                                  const IDimensionExpr& second) override {
    const Extent &left = own(&first), &right = own(&second);
    Extent& result = made_.emplace_back();
    result.is_constant = left.is_constant && right.is_constant;
    result.is_defined = left.is_defined && right.is_defined;
    result.values.resize(shape_count_);
    for (size_t at = 0; at < shape_count_; ++at) {
      result.is_defined &= apply(operation, left.values[at], right.values[at], result.values[at]);
    }
    return &result;
  }

  const IDimensionExpr* declareSizeTensor(int32_t, const IDimensionExpr&,
                                          const IDimensionExpr& upper) override {
    Extent& size = made_.emplace_back();
    size.values = own(&upper).values;
    size.is_defined = own(&upper).is_defined;
    size.is_constant = false;
    size.is_size_tensor = true;
    return &size;
  }

  static const Extent& own(const IDimensionExpr* extent) {
    return *static_cast<const Extent*>(extent);
  }

  std::vector<DimsExprs> read(Reader& request) {
    std::vector<DimsExprs> shapes(request.integer());
    for (DimsExprs& shape : shapes) {
      const int64_t rank = request.integer();
      if (rank > Dims::MAX_DIMS) throw Unsupported("a tensor has too many dimensions");
      shape.nbDims = static_cast<int32_t>(rank);
      for (int32_t axis = 0; axis < rank; ++axis) shape.d[axis] = given(request.integers());
    }
    return shapes;
  }

  void write(Writer& reply, const std::vector<DimsExprs>& shapes) const {
    reply.integer(shapes.size());
    for (const DimsExprs& shape : shapes) {
      if (shape.nbDims < 0 || shape.nbDims > Dims::MAX_DIMS) {
        throw Refused("an output has the rank " + std::to_string(shape.nbDims));
      }
      reply.integer(shape.nbDims);
      for (int32_t axis = 0; axis < shape.nbDims; ++axis) {
        if (shape.d[axis] == nullptr) throw Refused("an output's extent is null");
        const Extent& extent = own(shape.d[axis]);
        if (!extent.is_defined) throw Refused("an output's extent divides by zero or overflows");
        reply.integer(extent.is_constant);
        reply.integer(shape_count_);
        for (const int64_t value : extent.values) reply.integer(value);
      }
    }
  }

 private:
  static bool apply(DimensionOperation operation, int64_t a, int64_t b, int64_t& result) {
    using Op = DimensionOperation;
    if (operation == Op::kSUM) return !__builtin_add_overflow(a, b, &result);
    if (operation == Op::kSUB) return !__builtin_sub_overflow(a, b, &result);
    if (operation == Op::kPROD) return !__builtin_mul_overflow(a, b, &result);
    if (operation == Op::kFLOOR_DIV || operation == Op::kCEIL_DIV) {
      if (b == 0 || (b == -1 && a == std::numeric_limits<int64_t>::min())) return false;
      const bool is_inexact = a % b != 0, is_negative = (a < 0) != (b < 0);
      result = operation == Op::kFLOOR_DIV ? a / b - (is_inexact && is_negative)
                                           : a / b + (is_inexact && !is_negative);
      return true;
    }
    result = operation == Op::kMAX     ? std::max(a, b)
             : operation == Op::kMIN   ? std::min(a, b)
             : operation == Op::kEQUAL ? a == b
                                       : a < b;
    return true;
  }

  size_t shape_count_;
  std::deque<Extent> made_;
};

// For the interfaces that take integers: applies `rule` at each shape of the profile.
template <class Rule>
std::vector<DimsExprs> at_each_shape(Expressions& builder, const std::vector<DimsExprs>& inputs,
                                     Rule rule) {
  std::vector<std::vector<Dims>> results;
  for (size_t at = 0; at < builder.shape_count(); ++at) {
    std::vector<Dims> shapes;
    for (const DimsExprs& input : inputs) {
      Dims& dims = shapes.emplace_back(Dims{input.nbDims, {}});
      for (int32_t axis = 0; axis < input.nbDims; ++axis) {
        dims.d[axis] = Expressions::own(input.d[axis]).values[at];
      }
    }
    results.push_back(rule(shapes));
  }
  std::vector<DimsExprs> outputs(results[0].size());
  for (size_t index = 0; index < outputs.size(); ++index) {
    outputs[index].nbDims = results[0][index].nbDims;
    for (int32_t axis = 0; axis < std::min(outputs[index].nbDims, Dims::MAX_DIMS); ++axis) {
      std::vector<int64_t> values;
      for (const std::vector<Dims>& result : results) values.push_back(result[index].d[axis]);
      outputs[index].d[axis] = builder.given(values);
    }
  }
  return outputs;
}

}  // namespace host
