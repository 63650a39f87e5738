# yaml-language-server: $schema=../PluginConfig.schema.json
name: CropAndResizeDynamic
interface: IPluginV3
extensions: 1
description: TensorFlow's bilinear crop_and_resize, with K boxes for each image.
source:
  library: TensorRT
  release: "11.1"
  files:
    [plugin/cropAndResizePlugin/cropAndResizePlugin.cpp, plugin/common/kernels/cropAndResizeKernel.cu]
  fuzzed: true
releases: {added: "10.12"}
versions:
  "2":
    inputs: [x, boxes]
    outputs: [crops]
    descriptions:
      x: Feature maps, [N, C, H, W].
      boxes: "(y1, x1, y2, x2), where 0 to 1 spans the map: [N, K, 4] or [N, K, 4, 1]."
      crops: "[N, K, C, crop_height, crop_width]."
      crop_width: Columns of a crop.
      crop_height: Rows of a crop.

    input_dims: {x: 4, boxes: {min: "=3", max: "=4"}}
    input_dim_range:
      x: {min: "=1, =1, =1, =1", max: "=pinf, =pinf, =pinf, =pinf"}
      boxes: {min: "=1", max: "=pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {x: float32, boxes: float32}
    supported_formats: {}

    attributes: [crop_width, crop_height]
    attributes_required: [crop_width, crop_height]
    attribute_types: {crop_width: int32, crop_height: int32}
    attribute_length: {crop_width: 1, crop_height: 1}
    attribute_options: {crop_width: {min: "=1", max: "=pinf"}, crop_height: {min: "=1", max: "=pinf"}}

    input_dim_constraints:
      - rule: boxes_0 == x_0
        message: The maps and the boxes have different batch sizes.
        fix: Give both the same first dimension.
        unchecked: true
      - rule: boxes_2 * (boxes_3 if rank(boxes) == 4 else 1) == 4
        message: A box does not have four coordinates.
        fix: Pass boxes as [N, K, 4].
        unchecked: true

    output_dims:
      crops: x_0, boxes_1, x_1, crop_height, crop_width
    output_types: {crops: float32}

    known_faults:
      - finding: wrongly-accepted
        breaks: [input-rank, dimension-range, tensor-size, attribute-shape]
        message: Can accept a wrong rank, extent, tensor size or field length.
