# yaml-language-server: $schema=../PluginConfig.schema.json
name: EfficientNMS_Explicit_TF_TRT
interface: IPluginV2DynamicExt
extensions: 1
description: >-
  EfficientNMS_TRT with the fields of TensorFlow's CombinedNonMaxSuppression. An absent field keeps
  the value of the last node that had it.
source:
  library: TensorRT
  release: "11.1"
  files:
    - plugin/efficientNMSPlugin/tftrt/efficientNMSExplicitTFTRTPlugin.cpp
    - plugin/efficientNMSPlugin/efficientNMSPlugin.cpp
    - plugin/efficientNMSPlugin/efficientNMSInference.cu
  fuzzed: true
releases: {added: "8.4", deprecated: "10.12", replacement: Use ONNX's NonMaxSuppression.}
versions:
  "1":
    inputs: [boxes, scores, anchors]
    inputs_optional: [anchors]
    outputs: [num_detections, detection_boxes, detection_scores, detection_classes]
    descriptions:
      boxes: "[B, A, 4], or a box for each class, [B, A, C, 4]."
      scores: "[B, A, C]."
      anchors: "[1 or B, A, 4]. With them, boxes holds offsets from the anchors."
      num_detections: How many slots of each image are filled.
      detection_boxes: The corners of the kept boxes, best first. Free slots are zero.
      detection_scores: Their scores.
      detection_classes: Their classes.
      max_output_size_per_class: The most boxes of one class. A negative number sets no limit.
      max_total_size: The most boxes of one image.
      iou_threshold: An overlap of at least this suppresses a box.
      score_threshold: A lower score is rejected.
      pad_per_class: If not 0, the outputs are no longer than the limit for each class allows.
      clip_boxes: If not 0, corners are clipped to [0, 1].

    input_dims: {boxes: {min: "=3", max: "=4"}, scores: {min: "=3", max: "=4"}, anchors: 3}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {boxes: float32, scores: float32, anchors: float32}
      half: {boxes: float16, scores: float16, anchors: float16}
    supported_formats: {}

    attributes:
      - max_output_size_per_class
      - max_total_size
      - iou_threshold
      - score_threshold
      - pad_per_class
      - clip_boxes
    attribute_types:
      max_output_size_per_class: int32
      max_total_size: int32
      iou_threshold: float32
      score_threshold: float32
      pad_per_class: int32
      clip_boxes: int32
    attribute_length:
      max_output_size_per_class: 1
      max_total_size: 1
      iou_threshold: 1
      score_threshold: 1
      pad_per_class: 1
      clip_boxes: 1
    attribute_options: {max_total_size: {min: "=0", max: "=pinf"}}
    attribute_defaults:
      max_output_size_per_class: -1
      max_total_size: 100
      iou_threshold: 0.5
      score_threshold: 0.5
      pad_per_class: 0
      clip_boxes: 0

    definitions:
      K: >-
        min(max_total_size, max_output_size_per_class * scores_2) if pad_per_class and
        max_output_size_per_class > 0 else max_total_size
    input_dim_constraints:
      - rule: boxes[-1] == 4
        message: A box does not have four coordinates.
        fix: Pass boxes as [B, A, 4] or [B, A, C, 4].
      - rule: rank(boxes) == 3 or boxes_2 in (1, scores_2)
        message: The boxes are neither shared by the classes nor given for each.
        fix: Pass boxes as [B, A, 4], or as [B, A, C, 4] with the C of scores.
      - rule: scores_0 == boxes_0
        message: The boxes and the scores have different batch sizes.
        fix: Give both the same first dimension.
        unchecked: true
      - rule: scores_1 == boxes_1
        message: The numbers of boxes and of rows of scores differ.
        fix: Pass scores as [B, A, C], with the classes last. ONNX's [B, C, A] needs a Transpose.
        unchecked: true
      - rule: 1 <= boxes_0 <= (65535 if score_threshold < 0.007 else 1024)
        message: The batch size makes an invalid launch.
        fix: Use batches of 1 to 1,024 images.
        unchecked: true
      - rule: rank(scores) == 3 or scores_3 == 1
        message: The scores have a fourth dimension that is not 1.
        fix: Pass scores as [B, A, C].
      - rule: >-
          not present(anchors) or anchors_0 in (1, boxes_0) and anchors_1 == boxes_1 and anchors_2
          == 4
        message: The anchors do not match the boxes.
        fix: Pass anchors as [1, A, 4] or [B, A, 4].
        unchecked: true

    output_dims:
      num_detections: boxes_0, 1
      detection_boxes: boxes_0, K, 4
      detection_scores: boxes_0, K
      detection_classes: boxes_0, K
    output_types:
      num_detections: int32
      detection_boxes: like boxes
      detection_scores: like boxes
      detection_classes: int32

    warnings:
      - kind: drops-candidates
        when: scores_1 * scores_2 > 5000
        message: >-
          Only an image's 5,000 best candidates are considered, or 2,000 on a GPU with 32K registers
          a block.
        fix: Set score_threshold so that fewer pass it.
      - kind: wrong-result
        when: pad_per_class and max_output_size_per_class > 0 and dynamic(scores, 2)
        message: >-
          With a dynamic number of classes, the plugin keeps a negative number of slots, and writes
          beyond its outputs.
        fix: Fix the number of classes, or set pad_per_class to 0.
      - kind: not-repeatable
        when: score_threshold >= 0.007
        message: Equal scores are ordered by an atomic counter, so the boxes that are kept can vary.
        fix: Do not rely on which of two equal scores is kept.
      - kind: wrong-result
        when: score_threshold < 0.007 and (score_threshold > 0)
        message: >-
          With a threshold under 0.007, rejected candidates only sort last, and then fill the free
          slots as detections.
        fix: Raise score_threshold to 0.007, or filter the detections by score.
    known_faults:
      - finding: output-shape
        message: >-
          An absent field keeps the value that the creator last saw, which changes the number of
          slots.
      - finding: out-of-bounds
        message: Keeps a negative number of slots if the number of classes is dynamic.
      - finding: crash
        when: rank(boxes) == 4
        message: Ends the process if the class axis of boxes is dynamic and that of scores is not.
      - finding: wrongly-accepted
        breaks: [tensor-size, attribute-shape, attribute-value]
        message: Can accept a wrong tensor size, field length or field value.
      - finding: crash
        breaks: [input-count, input-rank, constraint, attribute-type]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank, relation
          between its arguments or field type.
