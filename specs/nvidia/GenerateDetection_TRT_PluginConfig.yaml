# yaml-language-server: $schema=../PluginConfig.schema.json
name: GenerateDetection_TRT
interface: IPluginV2Ext
extensions: 1
description: "Mask R-CNN's box head, in pixels: refines at most 1,024 regions, and suppresses overlaps."
source:
  library: TensorRT
  release: "11.1"
  files:
    - plugin/generateDetectionPlugin/generateDetectionPlugin.cpp
    - plugin/common/kernels/maskRCNNKernels.cu
  fuzzed: true
releases: {added: "7.1", deprecated: "10.12"}
versions:
  "1":
    inputs: [deltas, scores, rois]
    outputs: [detections]
    descriptions:
      deltas: Four offsets for each class, [B, R, 4 * C, 1, 1].
      scores: "[B, R, C, 1, 1]. Class 0 is the background."
      rois: (y1, x1, y2, x2), [B, R, 4].
      detections: (y1, x1, y2, x2, class, score), best first.
      num_classes: C.
      keep_topk: K.
      score_threshold: A lower score is rejected.
      iou_threshold: A greater overlap suppresses a box.
      image_size: The image's (channels, height, width). Boxes are clipped to it.

    input_dims: {deltas: 5, scores: 5, rois: 3}
    input_dim_range:
      deltas: {min: "=1, =1, =1, =1, =1", max: "=pinf, =1024, =pinf, =1, =1"}
      scores: {min: "=1, =1, =1, =1, =1", max: "=pinf, =pinf, =pinf, =1, =1"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {deltas: float32, scores: float32, rois: float32}
    supported_formats: {}

    attributes: [num_classes, keep_topk, score_threshold, iou_threshold, image_size]
    attributes_required: [num_classes, keep_topk, score_threshold, iou_threshold]
    attribute_types:
      num_classes: int32
      keep_topk: int32
      score_threshold: float32
      iou_threshold: float32
      image_size: int32
    attribute_length:
      {num_classes: 1, keep_topk: 1, score_threshold: 1, iou_threshold: 1, image_size: 3}
    attribute_options:
      num_classes: {min: "=1", max: "=253"}
      keep_topk: {min: "=1", max: "=pinf"}
      score_threshold: {min: "=0", max: "=pinf"}
      iou_threshold: {min: "0", max: "=pinf"}
      image_size: {min: "=1", max: "=pinf"}
    attribute_defaults: {image_size: [3, 832, 1344]}

    input_dim_constraints:
      - rule: deltas_2 == 4 * num_classes and scores_2 == num_classes
        message: The deltas or the scores do not match num_classes.
        fix: Give each region 4 * C deltas and C scores.
      - rule: scores_1 == deltas_1 and rois_1 == deltas_1
        message: The inputs have different numbers of regions.
        fix: Give all three the same second dimension.
      - rule: rois_2 == 4
        message: A region does not have four coordinates.
        fix: Pass rois as [B, R, 4].
      - rule: scores_0 == deltas_0 and rois_0 == deltas_0
        message: The inputs have different batch sizes.
        fix: Give all three the same first dimension.
        unchecked: true

    output_dims:
      detections: deltas_0, keep_topk, 6
    output_types: {detections: float32}

    warnings:
      - kind: wrong-result
        when: num_classes == 1
        message: With one class, the decoded boxes overwrite the deltas, which other nodes may read.
        fix: Count the background as a class.
    known_faults:
      - finding: wrongly-accepted
        breaks: [dimension-range, tensor-size, attribute-shape, attribute-value]
        message: Can accept a wrong extent, tensor size, field length or field value.
      - finding: crash
        breaks: [input-count, input-rank, constraint, attribute-value]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank, relation
          between its arguments or field value.
