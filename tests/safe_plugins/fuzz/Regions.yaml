name: Regions
interface: IPluginV3
extensions: 1
versions:
  "1":
    inputs: [maps, boxes, labels, mask]
    outputs: [crops, coarse]
    input_dims: {maps: 4, boxes: 2, labels: 1, mask: 1}
    input_dim_range:
      maps: {min: "=1, =1, =1, =1", max: "=pinf, =pinf, =4096, =4096"}
    supported_input_types:
      any: {maps: [float32, float16, bfloat16], boxes: float32, labels: int32, mask: bool}

    attributes: [size, stride, groups, scale]
    attributes_required: [size, stride]
    attribute_types: {size: int32, stride: int32, groups: int32, scale: float32}
    attribute_length: {size: 2, stride: 1, groups: 1, scale: 1}
    attribute_options:
      size: {min: "=1", max: "=64"}
      stride: {min: "=1", max: "=8"}
      groups: {min: "=1", max: "=32"}
      scale: {min: "0", max: "=pinf"}
    attribute_defaults: {groups: 1, scale: 1.0}

    input_dim_constraints:
      - boxes_1 == 4
      - maps_1 MULTIPLE_OF groups

    output_dims:
      crops: boxes_0, maps_1, size_0, size_1
      coarse: maps_0, maps_1 // groups, ceil_div(maps_2, stride), ceil_div(maps_3, stride)
    output_types: {crops: like maps, coarse: float32}
