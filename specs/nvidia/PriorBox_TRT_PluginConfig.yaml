# yaml-language-server: $schema=../PluginConfig.schema.json
name: PriorBox_TRT
interface: IPluginV2Ext
extensions: 1
description: SSD's prior boxes for one feature map, with their variances.
source:
  library: TensorRT
  release: "11.1"
  files: [plugin/priorBoxPlugin/priorBoxPlugin.cpp, plugin/common/kernels/priorBoxLayer.cu]
  fuzzed: true
releases: {deprecated: "10.12", replacement: Store the boxes in the model as a constant.}
versions:
  "1":
    inputs: [features, image]
    outputs: [priors]
    descriptions:
      features: "[N, C, H, W]. Only its shape is read."
      image: "[N, C, height, width]. Only its shape is read."
      priors: Normalised corners, and then variances.
      minSize: The side of each square box, in pixels.
      maxSize: For each of minSize, a greater size. Their geometric mean adds a box.
      aspectRatios: Ratios besides 1. Repeats are dropped.
      flip: If not 0, the inverse of each ratio is added.
      clip: If not 0, corners are clipped to [0, 1].
      variance: Copied beside each box.
      imgH: The image's height. If this or imgW is 0, both come from image.
      imgW: The image's width.
      stepH: The step between rows, in pixels. If this or stepW is 0, both follow from the sizes.
      stepW: The step between columns.
      offset: Where in its cell a box is centred.

    input_dims: {features: 4, image: 4}
    input_dim_range:
      features: {min: "=1, =1, =1, =1", max: "=pinf, =pinf, =pinf, =pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {features: float32, image: float32}
    supported_formats: {}

    attributes: [minSize, maxSize, aspectRatios, flip, clip, variance, imgH, imgW, stepH, stepW, offset]
    attributes_required:
      [minSize, maxSize, aspectRatios, flip, clip, variance, imgH, imgW, stepH, stepW, offset]
    attribute_types:
      minSize: float32
      maxSize: float32
      aspectRatios: float32
      flip: int32
      clip: int32
      variance: float32
      imgH: int32
      imgW: int32
      stepH: float32
      stepW: float32
      offset: float32
    attribute_length:
      minSize: -1
      maxSize: -1
      aspectRatios: -1
      flip: 1
      clip: 1
      variance: 4
      imgH: 1
      imgW: 1
      stepH: 1
      stepW: 1
      offset: 1
    attribute_options:
      minSize: {min: "0", max: "=pinf"}
      aspectRatios: {min: "0", max: "=pinf"}
      imgH: {min: "=0", max: "=pinf"}
      imgW: {min: "=0", max: "=pinf"}

    definitions:
      near(a, b): -0.000001 < a - b < 0.000001
      repeats(a, b): near(a, b) or flip and near(a, 1 / b)
      is_new(i): >-
        not near(aspectRatios[i], 1) and not any(repeats(aspectRatios[i], aspectRatios[j]) for j in
        range(i))
      ratios: 1 + (2 if flip else 1) * sum(is_new(i) for i in range(size(aspectRatios)))
    attribute_constraints:
      - rule: size(minSize) >= 1 and size(aspectRatios) >= 1
        message: There are no sizes, or no aspect ratios.
        fix: Give at least one of each.
      - rule: >-
          size(maxSize) == size(minSize) and all(maxSize[i] > minSize[i] for i in
          range(size(minSize)))
        message: maxSize is not a greater size for each of minSize.
        fix: Give both lists the same length, with the greater sizes in maxSize.
    input_dim_constraints:
      - rule: image_0 == features_0
        message: The inputs have different batch sizes.
        fix: Give both the same first dimension.
        unchecked: true
      - rule: imgH and imgW or size(image) >= 1
        message: The image is empty, and the boxes would be divided by its size.
        fix: Set imgH and imgW, or pass the real image.
        unchecked: true

    output_dims:
      priors: features_0, 2, features_2 * features_3 * (ratios + 1) * size(minSize) * 4, 1
    output_types: {priors: float32}

    warnings:
      - kind: wrong-result
        when: features_0 > 1
        message: Only the first image of the output is written.
        fix: Read only that image, or store the boxes as a constant.
    known_faults:
      - finding: wrongly-accepted
        breaks: [tensor-size, missing-attribute, attribute-shape, attribute-value]
        message: Can accept a wrong tensor size, set of fields, field length or field value.
      - finding: crash
        breaks: [input-count, input-rank, input-type, missing-attribute, attribute-value]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank, input type,
          set of fields or field value.
