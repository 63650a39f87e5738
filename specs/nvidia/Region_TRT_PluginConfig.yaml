# yaml-language-server: $schema=../PluginConfig.schema.json
name: Region_TRT
interface: IPluginV2Ext
extensions: 1
description: >-
  YOLOv2's region layer: a sigmoid on each box's centre and objectness, and a softmax on its
  classes. The field smTree is left out: it is a C structure with pointers, which a model cannot
  hold.
source:
  library: TensorRT
  release: "11.1"
  files: [plugin/regionPlugin/regionPlugin.cpp, plugin/common/kernels/regionForward.cu]
  fuzzed: true
releases: {deprecated: "10.12", replacement: Use ONNX's Sigmoid and Softmax.}
versions:
  "1":
    inputs: [x]
    outputs: [y]
    descriptions:
      x: "[N, num * (5 + classes), H, W]."
      y: The activated map.
      num: Boxes at each cell.
      coords: Coordinates of a box. The kernel assumes four.
      classes: The number of classes.

    input_dims: {x: 4}
    input_dim_range:
      x: {min: "=1, =1, =1, =1", max: "=pinf, =pinf, =pinf, =pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {x: float32}
    supported_formats: {}

    attributes: [num, coords, classes]
    attributes_required: [num, coords, classes]
    attribute_types: {num: int32, coords: int32, classes: int32}
    attribute_length: {num: 1, coords: 1, classes: 1}
    attribute_options: {num: {min: "=1", max: "=pinf"}, coords: [4], classes: {min: "=0", max: "=pinf"}}

    input_dim_constraints:
      - rule: x_1 == num * (coords + 1 + classes)
        message: The channels are not those of num boxes.
        fix: Give x num * (5 + classes) channels.

    output_dims:
      y: "*shape(x)"
    output_types: {y: float32}

    warnings:
      - kind: wrong-result
        message: >-
          The creator leaves its pointer to smTree uninitialised, so the plugin can end the process.
        fix: Use ONNX's Sigmoid and Softmax.
    known_faults:
      - finding: crash
        message: Follows an uninitialised pointer to smTree.
      - finding: field-differs
        message: Declares smTree, which only C++ can pass.
      - finding: wrongly-accepted
        breaks: [input-rank, dimension-range, tensor-size, missing-attribute, attribute-shape]
        message: Can accept a wrong rank, extent, tensor size, set of fields or field length.
      - finding: crash
        breaks:
          - input-count
          - input-rank
          - input-type
          - input-format
          - tensor-size
          - constraint
          - missing-attribute
          - attribute-shape
          - attribute-value
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, rank, input type,
          format, tensor size, relation between its arguments, set of fields, field length or field
          value.
