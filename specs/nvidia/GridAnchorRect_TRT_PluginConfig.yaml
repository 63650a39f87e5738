# yaml-language-server: $schema=../PluginConfig.schema.json
name: GridAnchorRect_TRT
interface: IPluginV2Ext
extensions: 1
description: The anchors of TensorFlow's SSD, for several rectangular feature maps.
source:
  library: TensorRT
  release: "11.1"
  files: [plugin/gridAnchorPlugin/gridAnchorPlugin.cpp, plugin/common/kernels/gridAnchorLayer.cu]
  fuzzed: true
releases: {added: "7.2", deprecated: "10.12", replacement: Store the boxes in the model as constants.}
versions:
  "1":
    inputs: [xs]
    inputs_repeated: {xs: {min: "=1", max: "=12"}}
    outputs:
      - anchors0
      - anchors1
      - anchors2
      - anchors3
      - anchors4
      - anchors5
      - anchors6
      - anchors7
      - anchors8
      - anchors9
      - anchors10
      - anchors11
    outputs_when:
      anchors2: numLayers > 2
      anchors3: numLayers > 3
      anchors4: numLayers > 4
      anchors5: numLayers > 5
      anchors6: numLayers > 6
      anchors7: numLayers > 7
      anchors8: numLayers > 8
      anchors9: numLayers > 9
      anchors10: numLayers > 10
      anchors11: numLayers > 11
    descriptions:
      xs: Only the batch size of the first is read.
      anchors0: Normalised corners, and then variances. Each layer has such an output.
      featureMapShapes: The height and width of each layer's map, in turn.
      minSize: The scale of the first layer's boxes.
      maxSize: The scale of the last layer's.
      aspectRatios: The first layer takes the first three. The others take all, and one more square box.
      variance: Copied beside each box.
      numLayers: >-
        The number of outputs. One layer would divide by zero, and this contract describes up to 12.

    input_dims: {xs: {min: "=1", max: "=8"}}
    input_dim_range:
      xs: {min: "=1", max: "=pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {xs: float32}
    supported_formats: {}

    attributes: [featureMapShapes, minSize, maxSize, aspectRatios, variance, numLayers]
    attributes_required: [featureMapShapes, aspectRatios, variance]
    attribute_types:
      featureMapShapes: int32
      minSize: float32
      maxSize: float32
      aspectRatios: float32
      variance: float32
      numLayers: int32
    attribute_length:
      {featureMapShapes: -1, minSize: 1, maxSize: 1, aspectRatios: -1, variance: 4, numLayers: 1}
    attribute_options:
      featureMapShapes: {min: "=1", max: "=pinf"}
      aspectRatios: {min: "0", max: "=pinf"}
      numLayers: {min: "=2", max: "=12"}
    attribute_defaults: {minSize: 0.2, maxSize: 0.95, numLayers: 6}

    definitions:
      cells(layer): featureMapShapes[2 * layer] * featureMapShapes[2 * layer + 1]
      length(layer): 4 * cells(layer) * (size(aspectRatios) + 1 if layer else 3)
    attribute_constraints:
      - rule: size(featureMapShapes) == 2 * numLayers
        message: There is not a height and a width for each layer.
        fix: Give featureMapShapes two values for each of numLayers.
      - rule: size(aspectRatios) >= 3
        message: The first layer reads three aspect ratios, beyond the list.
        fix: Give at least three.
        unchecked: true
    input_dim_constraints:
      - rule: all(xs[i][0] == xs0_0 for i in range(count(xs)))
        message: The inputs have different batch sizes.
        fix: Give them the same first dimension.
        unchecked: true

    output_dims:
      anchors0: xs0_0, 2, length(0), 1
      anchors1: xs0_0, 2, length(1), 1
      anchors2: xs0_0, 2, length(2), 1
      anchors3: xs0_0, 2, length(3), 1
      anchors4: xs0_0, 2, length(4), 1
      anchors5: xs0_0, 2, length(5), 1
      anchors6: xs0_0, 2, length(6), 1
      anchors7: xs0_0, 2, length(7), 1
      anchors8: xs0_0, 2, length(8), 1
      anchors9: xs0_0, 2, length(9), 1
      anchors10: xs0_0, 2, length(10), 1
      anchors11: xs0_0, 2, length(11), 1
    output_types:
      anchors0: float32
      anchors1: float32
      anchors2: float32
      anchors3: float32
      anchors4: float32
      anchors5: float32
      anchors6: float32
      anchors7: float32
      anchors8: float32
      anchors9: float32
      anchors10: float32
      anchors11: float32

    warnings:
      - kind: wrong-result
        when: xs0_0 > 1
        message: Only the first image of each output is written.
        fix: Read only that image, or store the boxes as constants.
    known_faults:
      - finding: wrongly-accepted
        breaks:
          [input-count, input-type, dimension-range, tensor-size, attribute-shape, attribute-value]
        message: >-
          Can accept a wrong number of inputs, input type, extent, tensor size, field length or
          field value.
      - finding: crash
        breaks: [missing-attribute]
        message: Can end the process, instead of refusing, on a wrong set of fields.
