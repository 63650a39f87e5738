# yaml-language-server: $schema=../PluginConfig.schema.json
name: RPROI_TRT
interface: IPluginV2IOExt
extensions: 1
description: Faster R-CNN's region proposals and ROI pooling, in one step.
source:
  library: TensorRT
  release: "11.1"
  files:
    - plugin/nvFasterRCNN/nvFasterRCNNPlugin.cpp
    - plugin/common/kernels/nmsLayer.cu
    - plugin/common/kernels/roiPooling.cu
  fuzzed: true
releases: {deprecated: "10.12"}
versions:
  "1":
    inputs: [scores, deltas, features, image_info]
    outputs: [rois, pooled]
    descriptions:
      scores: Background and then foreground, for A anchors at each cell, [B, 2 * A, H, W].
      deltas: "[B, 4 * A, H, W]."
      features: "[B, C, H, W]."
      image_info: Each image's height, width and scale, [B, 1, 1, 3].
      rois: (x1, y1, x2, y2), in pixels.
      pooled: One grid for each region.
      poolingH: Rows of bins.
      poolingW: Columns of bins.
      featureStride: The step between cells, in pixels.
      preNmsTop: How many of the best anchors are considered.
      nmsMaxOut: K.
      anchorsRatioCount: The number of aspect ratios.
      anchorsScaleCount: The number of scales.
      iouThreshold: A greater overlap suppresses a box.
      minBoxSize: A smaller box is rejected.
      spatialScale: Converts pixels of the image to cells.
      anchorsRatios: The aspect ratios. The creator keeps those of its first node for every later one.
      anchorsScales: The scales, which it keeps likewise.

    input_dims: {scores: 4, deltas: 4, features: 4, image_info: 4}
    input_dim_range:
      features: {min: "=1, =1, =1, =1", max: "=pinf, =pinf, =pinf, =pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {scores: float32, deltas: float32, features: float32, image_info: float32}
    supported_formats: {}

    attributes:
      - poolingH
      - poolingW
      - featureStride
      - preNmsTop
      - nmsMaxOut
      - anchorsRatioCount
      - anchorsScaleCount
      - iouThreshold
      - minBoxSize
      - spatialScale
      - anchorsRatios
      - anchorsScales
    attributes_required:
      - poolingH
      - poolingW
      - featureStride
      - preNmsTop
      - nmsMaxOut
      - anchorsRatioCount
      - anchorsScaleCount
      - iouThreshold
      - minBoxSize
      - spatialScale
      - anchorsRatios
      - anchorsScales
    weights: [anchorsRatios, anchorsScales]
    attribute_types:
      poolingH: int32
      poolingW: int32
      featureStride: int32
      preNmsTop: int32
      nmsMaxOut: int32
      anchorsRatioCount: int32
      anchorsScaleCount: int32
      iouThreshold: float32
      minBoxSize: float32
      spatialScale: float32
      anchorsRatios: float32
      anchorsScales: float32
    attribute_length:
      poolingH: 1
      poolingW: 1
      featureStride: 1
      preNmsTop: 1
      nmsMaxOut: 1
      anchorsRatioCount: 1
      anchorsScaleCount: 1
      iouThreshold: 1
      minBoxSize: 1
      spatialScale: 1
      anchorsRatios: -1
      anchorsScales: -1
    attribute_options:
      poolingH: {min: "=1", max: "=pinf"}
      poolingW: {min: "=1", max: "=pinf"}
      featureStride: {min: "=1", max: "=pinf"}
      preNmsTop: {min: "=1", max: "=65535"}
      nmsMaxOut: {min: "=1", max: "=pinf"}
      anchorsRatioCount: {min: "=1", max: "=pinf"}
      anchorsScaleCount: {min: "=1", max: "=pinf"}

    definitions:
      A: anchorsRatioCount * anchorsScaleCount
      shared_bytes: 4 * features_2 * features_3 + 16 * nmsMaxOut
    attribute_constraints:
      - rule: size(anchorsRatios) == anchorsRatioCount and size(anchorsScales) == anchorsScaleCount
        message: The ratios or the scales are not as many as their count says.
        fix: Set each count to the length of its list.
        unchecked: true
    input_dim_constraints:
      - rule: (scores_1, scores_2, scores_3) == (2 * A, features_2, features_3)
        message: The scores are not two for each anchor of each cell.
        fix: Pass scores as [B, 2 * A, H, W].
      - rule: (deltas_1, deltas_2, deltas_3) == (4 * A, features_2, features_3)
        message: The deltas are not four for each anchor of each cell.
        fix: Pass deltas as [B, 4 * A, H, W].
      - rule: scores_0 == features_0 and deltas_0 == features_0 and image_info_0 == features_0
        message: The inputs have different batch sizes.
        fix: Give all four the same first dimension.
        unchecked: true
      - rule: image_info_1 * image_info_2 * image_info_3 == 3
        message: An image does not have a height, a width and a scale.
        fix: Pass image_info as [B, 1, 1, 3].
        unchecked: true
      - rule: preNmsTop <= A * features_2 * features_3
        message: preNmsTop is above the number of anchors, so the kernel reads beyond them.
        fix: Lower preNmsTop.
        unchecked: true
      - rule: shared_bytes <= 232448
        message: A channel and the regions do not fit in any GPU's shared memory.
        fix: Use a smaller map, or fewer regions.
        unchecked: true

    output_dims:
      rois: features_0, 1, nmsMaxOut, 4
      pooled: features_0, nmsMaxOut, features_1, poolingH, poolingW
    output_types: {rois: float32, pooled: float32}

    warnings:
      - kind: wrong-result
        when: shared_bytes > 49152
        message: >-
          A channel and the regions need over 48 KiB of shared memory. enqueue fails on a GPU that
          has too little.
        fix: Compare 4 * H * W + 16 * nmsMaxOut bytes with the GPU's limit for a block.
    known_faults:
      - finding: wrongly-accepted
        breaks: [tensor-size, missing-attribute, attribute-shape, attribute-value]
        message: Can accept a wrong tensor size, set of fields, field length or field value.
      - finding: crash
        breaks: [input-count, input-rank, tensor-size, constraint, missing-attribute, attribute-value]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank, tensor size,
          relation between its arguments, set of fields or field value.
