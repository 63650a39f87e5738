// Calls that reach every plugin's main paths, and are large enough to be split into tasks.
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

#include "safe_plugins.h"

namespace probe {

constexpr int32_t kBoxes = 12;

struct Field {
  const char* name;
  std::vector<int32_t> integers;
  float number = 0;     // if there are no integers
  int32_t weights = 0;  // how many, if it is a weight

  sp_field described() const {
    if (weights > 0) return {name, nullptr, SP_FLOAT32, weights};
    if (integers.empty()) return {name, &number, SP_FLOAT32, 1};
    return {name, integers.data(), SP_INT32, static_cast<int32_t>(integers.size())};
  }
};

struct Case {
  const char* plugin;
  const char* version;
  std::vector<Field> fields;
  sp_shape first;  // the input whose type and format vary
  enum { kNothing, kItsLike, kBoxList } second;
};

inline std::vector<Case> cases_of(sp_type type) {
  const sp_shape map = {4, {2, 24, 36, 40}};
  std::vector<Case> cases;
  for (const int32_t size : {2, 3, 9}) {
    const std::vector<Field> fields = {{"kernel_shape", {size, size}},
                                       {"strides", {size == 9 ? 1 : 2, size == 9 ? 1 : 2}},
                                       {"pads", {size / 3, size / 3}}};
    cases.push_back({"MaxPoolPlugin", "1", fields, map, Case::kNothing});
  }
  for (const int32_t mode : {0, 1, 2}) {
    const std::vector<Field> fields = {{"mode", {mode}},
                                       {"sampling_ratio", {mode == 1 ? 0 : 2}},
                                       {"output_height", {7}},
                                       {"output_width", {7}}};
    cases.push_back({"ROIAlign_TRT", "2", fields, map, Case::kBoxList});
  }
  for (const int32_t size : {7, 20}) {  // so many bins are looked up
    const std::vector<Field> fields = {{"size", {size, size}}, {"scale", {}, 1}};
    cases.push_back({"ROI_Pool", "1", fields, map, Case::kBoxList});
  }
  const std::vector<Field> backward = {{"xdiff_shape", {2, 24, 36, 40}},
                                       {"pooled_height", {7}},
                                       {"pooled_width", {7}},
                                       {"spatial_scale", {}, 1}};
  cases.push_back({"ROIAlignGrad", "1", backward, {4, {kBoxes, 24, 7, 7}}, Case::kBoxList});

  constexpr int32_t kHidden = 200;
  std::vector<Field> norm = {{"type_id", {type}}};
  for (const char* name : {"gamma", "beta", "bias"}) norm.push_back({name, {}, 0, kHidden});
  for (const char* name : {"input_scale", "skip_scale", "output_scale"}) {
    if (type == SP_INT8) norm.push_back({name, {}, 0.5F});
  }
  const sp_shape rows = {5, {64, 2, kHidden, 1, 1}};
  cases.push_back({"CustomSkipLayerNormPluginDynamic", "6", norm, rows, Case::kItsLike});
  norm.push_back({"ld", {kHidden}});
  cases.push_back({"CustomSkipLayerNormPluginDynamic", "5", norm, rows, Case::kItsLike});
  return cases;
}

// Boxes of growing size, of which the last names an image that does not exist.
inline void write_boxes(void* memory) {
  for (int32_t index = 0; index < kBoxes; ++index) {
    const auto step = static_cast<float>(index);
    const float box[] = {static_cast<float>(index == kBoxes - 1 ? 9 : index % 2), step, 1,
                         4 * step + 2, 3 * step + 3};
    std::memcpy(static_cast<char*>(memory) + index * sizeof box, box, sizeof box);
  }
}

}  // namespace probe
