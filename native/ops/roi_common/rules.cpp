#include "ops/roi_common/rules.hpp"

#include "core/tensor.hpp"

namespace sp {

bool accepts_regions(const Fields&, int32_t position, const sp_tensor* inputs) {
  const sp_tensor& tensor = inputs[position];
  if (position == 0)
    return tensor.type != SP_BFLOAT16 && is_feature_format(tensor.type, tensor.format);
  if (tensor.format != SP_LINEAR) return false;
  if (position == 2) return tensor.type == SP_INT32 || tensor.type == SP_INT64;
  return tensor.type == SP_FLOAT32 || (tensor.type == SP_FLOAT16 && inputs[0].type == SP_FLOAT16);
}

bool accepts_float_regions(const Fields& fields, int32_t position, const sp_tensor* inputs) {
  return inputs[0].type != SP_INT8 && accepts_regions(fields, position, inputs);
}

sp_status plan_regions(const Call& call, const sp_tensor& map, const sp_tensor& bins,
                       Regions& regions) {
  const sp_tensor& rois = call.inputs[1];
  const int64_t count = rois.shape.extents[0];
  const bool has_indices = call.input_count == 3;
  if (rois.shape.extents[1] != (has_indices ? 4 : 5)) {
    return call.reporter.refuse(SP_BAD_TENSOR, "rois is ", rois.shape,
                                ", but must be [K, 4] with batch_indices or [K, 5] without");
  }
  if (has_indices && call.inputs[2].shape.extents[0] != count) {
    return call.reporter.refuse(SP_BAD_TENSOR, "batch_indices is ", call.inputs[2].shape,
                                ", but there are ", count, " boxes");
  }
  const Layout layout = layout_of(map);
  if (min(layout.height, layout.width) < 1 || max(layout.height, layout.width) > kMaxMapSide) {
    return call.reporter.refuse(SP_BAD_TENSOR, "the map is ", map.shape,
                                ", but its height and width must be 1 to ", kMaxMapSide);
  }
  regions = {map.type,
             layout,
             layout_of(bins),
             {static_cast<int32_t>(count), static_cast<int32_t>(layout.images), rois.type,
              has_indices ? call.inputs[2].type : rois.type, !has_indices}};
  return SP_OK;
}

}  // namespace sp
