# yaml-language-server: $schema=../PluginConfig.schema.json
name: EfficientNMS_ONNX_TRT
interface: IPluginV2DynamicExt
extensions: 1
description: >-
  EfficientNMS_TRT with the fields and the result of ONNX's NonMaxSuppression, but the classes last.
source:
  library: TensorRT
  release: "10.16"
  files:
    - plugin/efficientNMSPlugin/efficientNMSPlugin.cpp
    - plugin/efficientNMSPlugin/efficientNMSInference.cu
  fuzzed: true
releases: {added: "8.0", deprecated: "9.0", removed: "11.0", replacement: Use ONNX's NonMaxSuppression.}
versions:
  "1":
    inputs: [boxes, scores]
    outputs: [selected]
    descriptions:
      boxes: "[B, A, 4], or a box for each class, [B, A, C, 4]."
      scores: "[B, A, C]."
      selected: Rows of (image, class, box). The last one is repeated to fill the rest.
      score_threshold: A lower score is rejected.
      iou_threshold: An overlap of at least this suppresses a box.
      max_output_boxes_per_class: The most boxes of one image, whatever their classes.
      center_point_box: 0 is two corners, and 1 is centre and size.

    input_dims: {boxes: {min: "=3", max: "=4"}, scores: {min: "=3", max: "=4"}}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {boxes: float32, scores: float32}
      half: {boxes: float16, scores: float16}
    supported_formats: {}

    attributes: [score_threshold, iou_threshold, max_output_boxes_per_class, center_point_box]
    attributes_required: [max_output_boxes_per_class]
    attribute_types:
      score_threshold: float32
      iou_threshold: float32
      max_output_boxes_per_class: int32
      center_point_box: int32
    attribute_length:
      {score_threshold: 1, iou_threshold: 1, max_output_boxes_per_class: 1, center_point_box: 1}
    attribute_options: {max_output_boxes_per_class: {min: "=0", max: "=pinf"}, center_point_box: [0, 1]}
    attribute_defaults: {score_threshold: 0.5, iou_threshold: 0.5, center_point_box: 0}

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

    output_dims:
      selected: boxes_0 * max_output_boxes_per_class, 3
    output_types: {selected: int32}

    warnings:
      - kind: drops-candidates
        when: scores_1 * scores_2 > 5000
        message: >-
          Only an image's 5,000 best candidates are considered, or 2,000 on a GPU with 32K registers
          a block.
        fix: Set score_threshold so that fewer pass it.
      - kind: drops-candidates
        when: scores_2 > 1
        message: max_output_boxes_per_class limits all the classes of an image together.
        fix: Multiply it by the number of classes.
      - kind: not-repeatable
        message: Atomic counters order equal scores, and the rows of different images.
        fix: Sort the rows, and do not rely on which of two equal scores is kept.
      - kind: wrong-result
        when: 0 < score_threshold < 0.007
        message: >-
          With a threshold under 0.007, rejected candidates only sort last, and then fill the free
          slots as detections.
        fix: Raise score_threshold to 0.007.
    known_faults:
      - finding: crash
        when: rank(boxes) == 4
        message: Ends the process if the class axis of boxes is dynamic and that of scores is not.
      - finding: wrongly-accepted
        breaks: [tensor-size, missing-attribute, attribute-shape, attribute-value]
        message: Can accept a wrong tensor size, set of fields, field length or field value.
      - finding: crash
        breaks: [input-count, input-rank, constraint]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank or relation
          between its arguments.
