// The rules that the region operators share.
#pragma once

#include "core/rules.hpp"
#include "ops/roi_common/problem.hpp"

namespace sp {

constexpr int32_t kMaxMapSide = 1 << 15;
constexpr int32_t kMaxBins = 1 << 10;
constexpr int32_t kMaxSamplingRatio = 1 << 10;

constexpr InputRule kRoisRule = {"rois", 2, 2};
constexpr InputRule kBatchIndicesRule = {"batch_indices", 1, 1, true};

bool accepts_regions(const Fields& fields, int32_t position, const sp_tensor* inputs);
bool accepts_float_regions(const Fields& fields, int32_t position, const sp_tensor* inputs);

sp_status plan_regions(const Call& call, const sp_tensor& map, const sp_tensor& bins,
                       Regions& regions);

}  // namespace sp
