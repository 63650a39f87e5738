# yaml-language-server: $schema=../PluginConfig.schema.json
name: DecodeBbox3DPlugin
interface: IPluginV2DynamicExt
extensions: 1
description: Decodes the head of PointPillars, with two anchors for each of C classes at each cell.
source:
  library: TensorRT
  release: "11.1"
  files: [plugin/decodeBbox3DPlugin/decodeBbox3D.cpp, plugin/common/kernels/decodeBbox3DKernels.cu]
  fuzzed: true
releases: {added: "8.4", deprecated: "10.12"}
versions:
  "1":
    inputs: [scores, deltas, directions]
    outputs: [boxes, counts]
    descriptions:
      scores: Logits, [B, H, W, 2 * C * C].
      deltas: "[B, H, W, 2 * C * 7]."
      directions: "[B, H, W, 2 * C * 2]."
      boxes: Centre, size, angle, class and score. Rows beyond the count are not written.
      counts: How many boxes of each cloud are filled.
      point_cloud_range: The least (x, y, z), and then the greatest.
      anchors: (length, width, height, angle) of each of the 2 * C anchors.
      anchor_bottom_height: The z of the bottom of each class's anchors.
      dir_offset: Subtracted from an angle before it is wrapped.
      dir_limit_offset: The fraction of a period at which an angle wraps.
      num_dir_bins: The periods in a full turn.
      score_thresh: A lower score is rejected.

    input_dims: {scores: 4, deltas: 4, directions: 4}
    input_dim_range:
      scores: {min: "=1, =2, =2, =1", max: "=pinf, =pinf, =pinf, =pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {scores: float32, deltas: float32, directions: float32}
    supported_formats: {}

    attributes:
      - point_cloud_range
      - anchors
      - anchor_bottom_height
      - dir_offset
      - dir_limit_offset
      - num_dir_bins
      - score_thresh
    attributes_required: [point_cloud_range, anchors, anchor_bottom_height]
    weights: [anchors, anchor_bottom_height]
    attribute_types:
      point_cloud_range: float32
      anchors: float32
      anchor_bottom_height: float32
      dir_offset: float32
      dir_limit_offset: float32
      num_dir_bins: int32
      score_thresh: float32
    attribute_length:
      point_cloud_range: 6
      anchors: -1
      anchor_bottom_height: -1
      dir_offset: 1
      dir_limit_offset: 1
      num_dir_bins: 1
      score_thresh: 1
    attribute_options: {num_dir_bins: {min: "=1", max: "=pinf"}}
    attribute_defaults: {dir_offset: 0.78539, dir_limit_offset: 0.0, num_dir_bins: 2, score_thresh: 0.0}

    definitions:
      C: size(anchor_bottom_height)
    attribute_constraints:
      - rule: size(anchors) == 8 * C
        message: There are not two anchors of four values for each class.
        fix: Give anchors eight values for each of anchor_bottom_height.
      - rule: 1 <= C <= 512
        message: The number of classes makes an invalid launch.
        fix: Use 1 to 512 classes.
        unchecked: true
    input_dim_constraints:
      - rule: scores_3 == 2 * C * C
        message: The scores are not C for each anchor.
        fix: Pass scores as [B, H, W, 2 * C * C], with the channels last.
        unchecked: true
      - rule: shape(deltas) == (scores_0, scores_1, scores_2, 14 * C)
        message: The deltas are not seven for each anchor.
        fix: Pass deltas as [B, H, W, 14 * C].
        unchecked: true
      - rule: shape(directions) == (scores_0, scores_1, scores_2, 4 * C)
        message: The directions are not two for each anchor.
        fix: Pass directions as [B, H, W, 4 * C].
        unchecked: true

    output_dims:
      boxes: scores_0, scores_1 * scores_2 * 2 * C, 9
      counts: scores_0
    output_types: {boxes: float32, counts: int32}

    warnings:
      - kind: not-repeatable
        message: An atomic counter orders the boxes.
        fix: Sort them before comparing results.
      - kind: waits
        message: enqueue copies the anchors from pageable host memory.
        fix: Decode the boxes with standard ONNX operators.
    known_faults:
      - finding: blocking-copy
        message: Copies the anchors from pageable host memory in enqueue.
      - finding: wrongly-accepted
        breaks:
          - input-rank
          - dimension-range
          - tensor-size
          - missing-attribute
          - attribute-type
          - attribute-shape
          - attribute-value
        message: >-
          Can accept a wrong rank, extent, tensor size, set of fields, field type, field length or
          field value.
