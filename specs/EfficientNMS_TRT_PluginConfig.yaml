# yaml-language-server: $schema=PluginConfig.schema.json
name: EfficientNMS_TRT
interface: IPluginV3
extensions: 1
namespaces: ["", safe_plugins]
description: >-
  Non-maximum suppression with outputs of a fixed size. Every pair of an anchor and a class whose
  score passes the threshold is a candidate. They are taken by falling score, then by rising anchor,
  then by rising class. A NaN score, or a candidate whose box is not finite, is never kept and sets
  the fault word.
versions:
  "1":
    inputs: [boxes, scores, anchors]
    inputs_optional: [anchors]
    outputs: [num_detections, detection_boxes, detection_scores, detection_classes]
    descriptions:
      boxes: A box for each anchor, [B, A, 4] or [B, A, 1, 4], or for each class too, [B, A, C, 4].
      scores: A score for each anchor and class, [B, A, C] or [B, A, C, 1].
      anchors: If given, boxes holds offsets from these, [1, A, 4] or [B, A, 4].
      num_detections: How many slots of each image are used, [B, 1]. The others hold zeros.
      detection_boxes: The kept boxes as corners, best first, [B, max_output_boxes, 4].
      detection_scores: Their scores, after any sigmoid, [B, max_output_boxes].
      detection_classes: Their classes, [B, max_output_boxes].
      score_threshold: Lower scores are dropped. It applies after any sigmoid.
      iou_threshold: A box is suppressed if it overlaps a kept one by more.
      max_output_boxes: The most boxes to keep in an image, over all classes.
      background_class: A class whose scores are ignored. -1 names none.
      score_activation: 1 applies a sigmoid to the scores.
      class_agnostic: 1 lets a box suppress those of other classes too.
      box_coding: Boxes and anchors are two corners (0), or a centre and a size (1).
      inclusive_thresholds: >-
        With 1, as in TensorRT, a score equal to its threshold passes, and an overlap equal to its
        threshold suppresses. With 0, as in ONNX, neither does.

    input_dims:
      boxes: {min: "=3", max: "=4"}
      scores: {min: "=3", max: "=4"}
      anchors: 3
    max_extent: 2147483647 # 2^31 - 1
    max_elements: 281474976710656 # 2^48
    supported_input_types:
      single: {boxes: float32, scores: [float32, float16, bfloat16], anchors: float32}
      half: {boxes: float16, scores: [float32, float16, bfloat16], anchors: float16}
      brain: {boxes: bfloat16, scores: [float32, float16, bfloat16], anchors: bfloat16}
    supported_formats: {}

    attributes:
      - score_threshold
      - iou_threshold
      - max_output_boxes
      - background_class
      - score_activation
      - class_agnostic
      - box_coding
      - inclusive_thresholds
    attributes_required: [score_threshold, iou_threshold, max_output_boxes]
    attribute_types:
      score_threshold: float32
      iou_threshold: float32
      max_output_boxes: int32
      background_class: int32
      score_activation: int32
      class_agnostic: int32
      box_coding: int32
      inclusive_thresholds: int32
    attribute_length:
      score_threshold: 1
      iou_threshold: 1
      max_output_boxes: 1
      background_class: 1
      score_activation: 1
      class_agnostic: 1
      box_coding: 1
      inclusive_thresholds: 1
    attribute_options:
      score_threshold: {min: "ninf", max: "pinf"}
      iou_threshold: {min: "=0", max: "pinf"}
      max_output_boxes: {min: "=1", max: "=2147483647"}
      background_class: {min: "=-1", max: "=2147483647"}
      score_activation: [0, 1]
      class_agnostic: [0, 1]
      box_coding: [0, 1]
      inclusive_thresholds: [0, 1]
    attribute_defaults:
      background_class: -1
      score_activation: 0
      class_agnostic: 0
      box_coding: 0
      inclusive_thresholds: 1

    input_dim_constraints:
      - rule: boxes[-1] == 4
        message: A box does not have four coordinates.
        fix: Pass boxes as [B, A, 4]. A head that gives [B, 4, A] needs a transpose.
      - rule: scores_0 == boxes_0 and scores_1 == boxes_1
        message: The scores and the boxes differ in their numbers of images or anchors.
        fix: Pass scores as [B, A, C]. ONNX's [B, C, A] needs a transpose.
      - rule: rank(scores) == 3 or scores[-1] == 1
        message: The scores have a fourth axis that is not 1.
        fix: Pass scores as [B, A, C].
      - rule: rank(boxes) == 3 or boxes_2 == 1 or boxes_2 == scores_2
        message: The boxes are neither shared by the classes nor given for each.
        fix: Pass boxes as [B, A, 4], or as [B, A, C, 4] with the scores' C.
      - rule: scores_1 * scores_2 <= 67000000
        message: An image has more scores than 512 MiB of workspace could list.
        fix: Keep anchors times classes within 67,000,000.
      - rule: not present(anchors) or (anchors_1 == boxes_1 and anchors_2 == 4)
        message: There is not one anchor of four coordinates for each box.
        fix: Pass anchors as [1, A, 4], with the boxes' A.
      - rule: not present(anchors) or anchors_0 == 1 or anchors_0 == boxes_0
        message: The anchors are neither shared by the images nor given for each.
        fix: Pass anchors as [1, A, 4] or [B, A, 4].

    output_dims:
      num_detections: boxes_0, 1
      detection_boxes: boxes_0, max_output_boxes, 4
      detection_scores: boxes_0, max_output_boxes
      detection_classes: boxes_0, max_output_boxes
    output_types:
      num_detections: int32
      detection_boxes: like boxes
      detection_scores: like scores
      detection_classes: int32

    # Both thresholds should decide something. So the boxes crowd one place, and about two scores
    # pass for each slot of the output.
    test_values:
      boxes:
        - {columns: [0, 2], min: 0, max: 10, ascending: true}
        - {columns: [1], min: 0, max: 2}
        - {columns: [3], min: 8, max: 10}
        - {when: box_coding == 1, columns: [0, 1], min: 4, max: 6}
        - {when: box_coding == 1, columns: [2, 3], min: 3, max: 10}
        - {when: present(anchors), min: -0.25, max: 0.25}
      scores:
        - min: score_threshold - 1
          max: score_threshold + min(2 * max_output_boxes / max(scores_1 * scores_2, 1), 3)
        - {when: score_activation == 1, min: -4, max: 4}
      anchors:
        - {columns: [0, 2], min: 0, max: 10, ascending: true}
        - {columns: [1], min: 0, max: 2}
        - {columns: [3], min: 8, max: 10}
        - {when: box_coding == 1, columns: [0, 1], min: 4, max: 6}
        - {when: box_coding == 1, columns: [2, 3], min: 3, max: 10}
    tolerances:
      float32:
        abs: 0
        rel: 1.2e-7
        reason: >-
          Which boxes are kept is exact, since overlaps are defined in float32. A sigmoid that is
          halfway between two floats may round to either.
      float16: &exact {abs: 0, rel: 0, reason: The reference rounds as the kernels do.}
      bfloat16: *exact
      int32: {abs: 0, rel: 0, reason: Counts and classes are exact.}
