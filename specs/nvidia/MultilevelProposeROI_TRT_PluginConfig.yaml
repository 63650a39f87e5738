# yaml-language-server: $schema=../PluginConfig.schema.json
name: MultilevelProposeROI_TRT
interface: IPluginV2Ext
extensions: 1
description: Mask R-CNN's region proposals, chosen on each of five levels and then among them.
source:
  library: TensorRT
  release: "11.1"
  files:
    - plugin/multilevelProposeROI/multilevelProposeROIPlugin.cpp
    - plugin/common/kernels/maskRCNNKernels.cu
  fuzzed: true
releases: {added: "7.1", deprecated: "10.12"}
versions:
  "1":
    inputs: [deltas2, scores2, deltas3, scores3, deltas4, scores4, deltas5, scores5, deltas6, scores6]
    outputs: [proposals]
    descriptions:
      deltas2: "[B, A, 4, 1], for the A anchors at stride 4."
      scores2: Their scores, [B, A, 1, 1].
      deltas3: "[B, A, 4, 1], for the A anchors at stride 8."
      scores3: Their scores, [B, A, 1, 1].
      deltas4: "[B, A, 4, 1], for the A anchors at stride 16."
      scores4: Their scores, [B, A, 1, 1].
      deltas5: "[B, A, 4, 1], for the A anchors at stride 32."
      scores5: Their scores, [B, A, 1, 1].
      deltas6: "[B, A, 4, 1], for the A anchors at stride 64."
      scores6: Their scores, [B, A, 1, 1].
      proposals: (y1, x1, y2, x2), in pixels.
      prenms_topk: How many of the best anchors of each level are considered.
      keep_topk: K. More would make an invalid launch.
      fg_threshold: A lower score is rejected.
      iou_threshold: A greater overlap suppresses a box.
      image_size: The image's (channels, height, width).

    input_dims:
      deltas2: 4
      scores2: 4
      deltas3: 4
      scores3: 4
      deltas4: 4
      scores4: 4
      deltas5: 4
      scores5: 4
      deltas6: 4
      scores6: 4
    input_dim_range:
      deltas2: {min: "=1, =1, =4, =1", max: "=pinf, =pinf, =4, =1"}
      deltas3: {min: "=1, =1, =4, =1", max: "=pinf, =pinf, =4, =1"}
      deltas4: {min: "=1, =1, =4, =1", max: "=pinf, =pinf, =4, =1"}
      deltas5: {min: "=1, =1, =4, =1", max: "=pinf, =pinf, =4, =1"}
      deltas6: {min: "=1, =1, =4, =1", max: "=pinf, =pinf, =4, =1"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single:
        deltas2: float32
        scores2: float32
        deltas3: float32
        scores3: float32
        deltas4: float32
        scores4: float32
        deltas5: float32
        scores5: float32
        deltas6: float32
        scores6: float32
      half:
        deltas2: float16
        scores2: float16
        deltas3: float16
        scores3: float16
        deltas4: float16
        scores4: float16
        deltas5: float16
        scores5: float16
        deltas6: float16
        scores6: float16
    supported_formats: {}

    attributes: [prenms_topk, keep_topk, fg_threshold, iou_threshold, image_size]
    attributes_required: [prenms_topk, keep_topk, fg_threshold, iou_threshold]
    attribute_types:
      prenms_topk: int32
      keep_topk: int32
      fg_threshold: float32
      iou_threshold: float32
      image_size: int32
    attribute_length: {prenms_topk: 1, keep_topk: 1, fg_threshold: 1, iou_threshold: 1, image_size: 3}
    attribute_options:
      prenms_topk: {min: "=1", max: "=4096"}
      keep_topk: {min: "=1", max: "=1024"}
      fg_threshold: {min: "=0", max: "=pinf"}
      iou_threshold: {min: "=0", max: "=pinf"}
      image_size: {min: "=1, =33, =33", max: "=pinf, =pinf, =pinf"}
    attribute_defaults: {image_size: [3, 832, 1344]}

    definitions:
      cells(length, stride): ceil_div(length - stride // 2, stride)
    input_dim_constraints:
      - rule: deltas2_1 == 3 * cells(image_size_1, 4) * cells(image_size_2, 4)
        message: deltas2 is not one row for each anchor of an image of this size.
        fix: Set image_size to the size that the backbone is given.
      - rule: shape(scores2) == (deltas2_0, deltas2_1, 1, 1)
        message: scores2 is not one score for each row of deltas2.
        fix: Pass it as [B, A, 1, 1].
        unchecked: true
      - rule: deltas3_1 == 3 * cells(image_size_1, 8) * cells(image_size_2, 8)
        message: deltas3 is not one row for each anchor of an image of this size.
        fix: Set image_size to the size that the backbone is given.
      - rule: shape(scores3) == (deltas3_0, deltas3_1, 1, 1)
        message: scores3 is not one score for each row of deltas3.
        fix: Pass it as [B, A, 1, 1].
        unchecked: true
      - rule: deltas4_1 == 3 * cells(image_size_1, 16) * cells(image_size_2, 16)
        message: deltas4 is not one row for each anchor of an image of this size.
        fix: Set image_size to the size that the backbone is given.
      - rule: shape(scores4) == (deltas4_0, deltas4_1, 1, 1)
        message: scores4 is not one score for each row of deltas4.
        fix: Pass it as [B, A, 1, 1].
        unchecked: true
      - rule: deltas5_1 == 3 * cells(image_size_1, 32) * cells(image_size_2, 32)
        message: deltas5 is not one row for each anchor of an image of this size.
        fix: Set image_size to the size that the backbone is given.
      - rule: shape(scores5) == (deltas5_0, deltas5_1, 1, 1)
        message: scores5 is not one score for each row of deltas5.
        fix: Pass it as [B, A, 1, 1].
        unchecked: true
      - rule: deltas6_1 == 3 * cells(image_size_1, 64) * cells(image_size_2, 64)
        message: deltas6 is not one row for each anchor of an image of this size.
        fix: Set image_size to the size that the backbone is given.
      - rule: shape(scores6) == (deltas6_0, deltas6_1, 1, 1)
        message: scores6 is not one score for each row of deltas6.
        fix: Pass it as [B, A, 1, 1].
        unchecked: true
      - rule: >-
          deltas3_0 == deltas2_0 and deltas4_0 == deltas2_0 and deltas5_0 == deltas2_0 and deltas6_0
          == deltas2_0
        message: The levels have different batch sizes.
        fix: Give every input the same first dimension.
        unchecked: true
      - rule: deltas2_0 <= 255
        message: The size of the workspace overflows 32 bits.
        fix: Use a batch of at most 255.
        unchecked: true

    output_dims:
      proposals: deltas2_0, keep_topk, 4
    output_types: {proposals: like deltas2}

    warnings:
      - kind: allocates
        message: enqueue allocates host memory.
        fix: Propose regions with standard ONNX operators.
      - kind: wrong-result
        message: The decoded boxes overwrite the deltas.
        fix: Let no other node read the deltas, and do not make them inputs or outputs of the engine.
    known_faults:
      - finding: allocation-in-enqueue
        message: Allocates host memory in enqueue.
      - finding: device-leak
        message: Never frees two tables of pointers.
      - finding: wrongly-accepted
        breaks: [dimension-range, attribute-shape]
        message: Can accept a wrong extent or field length.
      - finding: crash
        breaks: [input-rank, input-type, dimension-range, tensor-size, constraint, attribute-value]
        message: >-
          Can end the process, instead of refusing, on a wrong rank, input type, extent, tensor
          size, relation between its arguments or field value.
