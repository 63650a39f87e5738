# yaml-language-server: $schema=../PluginConfig.schema.json
name: ProposalLayer_TRT
interface: IPluginV2Ext
extensions: 1
description: >-
  Mask R-CNN's region proposals, from three anchors at each cell of five levels with strides of 4 to
  64.
source:
  library: TensorRT
  release: "11.1"
  files: [plugin/proposalLayerPlugin/proposalLayerPlugin.cpp, plugin/common/kernels/maskRCNNKernels.cu]
  fuzzed: true
releases: {added: "6.0", deprecated: "10.12"}
versions:
  "1":
    inputs: [scores, deltas]
    outputs: [proposals]
    descriptions:
      scores: Background and foreground, [B, A, 2, 1].
      deltas: "[B, A, 4, 1]."
      proposals: (y1, x1, y2, x2), normalised.
      prenms_topk: How many of the best anchors are considered.
      keep_topk: K.
      iou_threshold: A greater overlap suppresses a box.
      image_size: The image's (channels, height, width).

    input_dims: {scores: 4, deltas: 4}
    input_dim_range:
      scores: {min: "=1, =1, =2, =1", max: "=pinf, =pinf, =2, =1"}
      deltas: {min: "=1, =1, =4, =1", max: "=pinf, =pinf, =4, =1"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {scores: float32, deltas: float32}
    supported_formats: {}

    attributes: [prenms_topk, keep_topk, iou_threshold, image_size]
    attributes_required: [prenms_topk, keep_topk, iou_threshold]
    attribute_types: {prenms_topk: int32, keep_topk: int32, iou_threshold: float32, image_size: int32}
    attribute_length: {prenms_topk: 1, keep_topk: 1, iou_threshold: 1, image_size: 3}
    attribute_options:
      prenms_topk: {min: "=1", max: "=1024"}
      keep_topk: {min: "=1", max: "=pinf"}
      iou_threshold: {min: "0", max: "=pinf"}
      image_size: {min: "=3, =2, =2", max: "=3, =pinf, =pinf"}
    attribute_defaults: {image_size: [3, 1024, 1024]}

    definitions:
      cells(stride): ceil_div(image_size_1, stride) * ceil_div(image_size_2, stride)
    input_dim_constraints:
      - rule: scores_1 == 3 * (cells(4) + cells(8) + cells(16) + cells(32) + cells(64))
        message: The scores are not one pair for each anchor of an image of this size.
        fix: Set image_size to the size that the backbone is given.
      - rule: deltas_1 == scores_1
        message: The scores and the deltas have different numbers of anchors.
        fix: Give both the same second dimension.
      - rule: deltas_0 == scores_0
        message: The scores and the deltas have different batch sizes.
        fix: Give both the same first dimension.
        unchecked: true
      - rule: prenms_topk <= scores_1
        message: prenms_topk is above the number of anchors, so the kernel reads uninitialised memory.
        fix: Lower prenms_topk.
        unchecked: true
      - rule: scores_0 <= 255
        message: The size of the workspace overflows 32 bits.
        fix: Use a batch of at most 255.
        unchecked: true

    output_dims:
      proposals: scores_0, keep_topk, 4
    output_types: {proposals: float32}

    warnings:
      - kind: wrong-result
        message: The decoded boxes overwrite the deltas.
        fix: Let no other node read the deltas, and do not make them an input or output of the engine.
    known_faults:
      - finding: wrongly-accepted
        breaks: [input-type, dimension-range, attribute-shape, attribute-value]
        message: Can accept a wrong input type, extent, field length or field value.
      - finding: crash
        breaks: [input-count, input-rank, dimension-range, constraint, attribute-value]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank, extent,
          relation between its arguments or field value.
      - finding: hang
        breaks: [constraint]
        message: Can hang on a wrong relation between its arguments.
