# yaml-language-server: $schema=../PluginConfig.schema.json
name: TRTBatchedRotatedNMS
interface: IPluginV2DynamicExt
extensions: 1
domains: [mmdeploy, mmcv]
description: >-
  Non-maximum suppression of (cx, cy, w, h, angle) boxes within each of C classes, into K slots for
  each image.
source:
  library: mmdeploy
  release: 1.3.1
  files:
    - csrc/mmdeploy/backend_ops/tensorrt/batched_rotated_nms/trt_batched_rotated_nms.cpp
    - csrc/mmdeploy/backend_ops/tensorrt/common_impl/nms/allClassRotatedNMS.cu
    - csrc/mmdeploy/backend_ops/tensorrt/common_impl/nms/gatherNMSOutputs.cu
versions:
  "1":
    inputs: [boxes, scores]
    outputs: [dets, labels]
    descriptions:
      boxes: "[B, A, 1, 5] if the classes share them, or else [B, A, C, 5]."
      scores: "[B, A, C]."
      dets: The kept boxes, best first, each followed by its score. Free slots are zero.
      labels: Their classes. A free slot has -1.
      background_label_id: A class that is never kept, or -1.
      num_classes: C.
      topk: How many of the best boxes of each class are considered. 0 or less is all.
      keep_topk: K.
      score_threshold: A score must be above this.
      iou_threshold: A greater overlap suppresses a box.
      is_normalized: Has no effect on the overlaps.
      clip_boxes: 1 clips every coordinate to [0, 1].

    input_dims: {boxes: 4, scores: 3}
    input_dim_range:
      boxes: {min: "=1, =1, =1, =1", max: "=pinf, =pinf, =pinf, =pinf"}
      scores: {min: "=1, =1, =1", max: "=pinf, =pinf, =pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {boxes: float32, scores: float32}
    supported_formats: {}

    attributes:
      - background_label_id
      - num_classes
      - topk
      - keep_topk
      - score_threshold
      - iou_threshold
      - is_normalized
      - clip_boxes
    attributes_required: [num_classes, keep_topk]
    attribute_types:
      background_label_id: int32
      num_classes: int32
      topk: int32
      keep_topk: int32
      score_threshold: float32
      iou_threshold: float32
      is_normalized: int32
      clip_boxes: int32
    attribute_length:
      background_label_id: 1
      num_classes: 1
      topk: 1
      keep_topk: 1
      score_threshold: 1
      iou_threshold: 1
      is_normalized: 1
      clip_boxes: 1
    attribute_options:
      num_classes: {min: "=1", max: "=pinf"}
      keep_topk: {min: "=1", max: "=pinf"}
      is_normalized: [0, 1]
      clip_boxes: [0, 1]
    attribute_defaults:
      background_label_id: 0
      topk: 0
      score_threshold: 0.0
      iou_threshold: 0.0
      is_normalized: 0
      clip_boxes: 1

    definitions:
      considered: min(topk, boxes_1) if topk > 0 else boxes_1
    input_dim_constraints:
      - rule: boxes_2 in (1, num_classes) and boxes_3 == 5
        message: The boxes are not 5 values, shared by the classes or given for each.
        fix: Pass boxes as [B, A, 1, 5] or [B, A, C, 5].
        unchecked: true
      - rule: scores_0 == boxes_0
        message: The boxes and the scores have different batch sizes.
        fix: Give both the same first dimension.
        unchecked: true
      - rule: scores_1 == boxes_1
        message: The numbers of boxes and of rows of scores differ.
        fix: Pass scores as [B, A, C], with the classes last.
        unchecked: true
      - rule: scores_2 == num_classes
        message: num_classes is not the number of scores for a box.
        fix: Set num_classes to the C of scores.
        unchecked: true
      - rule: considered <= 5120
        message: More than 5,120 boxes of a class are considered, which ends the process.
        fix: Set topk to at most 5,120.
      - rule: keep_topk <= considered
        message: keep_topk is above the number of boxes that are considered, so no output is written.
        fix: Keep it at or below both topk and the number of boxes.
        unchecked: true

    output_dims:
      dets: boxes_0, keep_topk, 6
      labels: boxes_0, keep_topk
    output_types: {dets: float32, labels: int32}
