"""A correct plugin for Regions.yaml. The tests plant faults by editing a copy of this text."""

import numpy as np
import tensorrt as trt

ROLES = trt.IPluginV3, trt.IPluginV3OneCore, trt.IPluginV3OneBuild, trt.IPluginV3OneRuntime
FIELDS = {"size": "INT32", "stride": "INT32", "groups": "INT32", "scale": "FLOAT32"}
FLOATS = trt.float32, trt.float16, trt.bfloat16
Op = trt.DimensionOperation


def require(condition, what):
    if not condition:
        raise ValueError(f"wrong {what}")


class Regions(*ROLES):
    def __init__(self, size, stride, groups):
        for role in ROLES:
            role.__init__(self)
        self.plugin_name, self.plugin_version, self.plugin_namespace = "Regions", "1", ""
        self.num_outputs, self.size, self.stride, self.groups = 2, size, stride, groups
        self.fields = trt.PluginFieldCollection([])

    def get_capability_interface(self, kind):
        return self

    def clone(self):
        return Regions(self.size, self.stride, self.groups)

    def get_output_data_types(self, types):
        return [types[0], trt.float32]

    def get_output_shapes(self, inputs, shape_inputs, builder):
        require([len(shape) for shape in inputs] == [4, 2, 1, 1], "ranks")
        maps, boxes, *_ = inputs
        stride, groups = builder.constant(self.stride), builder.constant(self.groups)
        rows, columns = map(builder.constant, self.size)
        height, width = (builder.operation(Op.CEIL_DIV, maps[axis], stride) for axis in (2, 3))
        channels = builder.operation(Op.FLOOR_DIV, maps[1], groups)
        crops, coarse = [boxes[0], maps[1], rows, columns], [maps[0], channels, height, width]
        shapes = [trt.DimsExprs(len(crops)), trt.DimsExprs(len(coarse))]
        for shape, extents in zip(shapes, (crops, coarse), strict=True):
            for axis, extent in enumerate(extents):
                shape[axis] = extent
        return shapes

    def supports_format_combination(self, position, tensors, input_count):
        tensor = tensors[position].desc
        types = {1: [trt.float32], 2: [trt.int32], 3: [trt.bool]}.get(position, FLOATS)
        return tensor.format == trt.TensorFormat.LINEAR and tensor.type in types

    def configure_plugin(self, inputs, outputs):
        maps, boxes, *_ = (tuple(tensor.desc.dims) for tensor in inputs)
        require(min(maps) >= 1 and max(maps[2:]) <= 4096, "maps")
        require(boxes[1] == 4, "boxes")
        require(maps[1] % self.groups == 0, "channels")

    def get_fields_to_serialize(self):
        return self.fields


class Creator(trt.IPluginCreatorV3One):
    def __init__(self):
        trt.IPluginCreatorV3One.__init__(self)
        self.name, self.plugin_version, self.plugin_namespace = "Regions", "1", ""
        self.names = list(map(trt.FallbackString, FIELDS))
        types = (getattr(trt.PluginFieldType, kind) for kind in FIELDS.values())
        fields = map(trt.PluginField, self.names, [np.array([])] * len(FIELDS), types)
        self.field_names = trt.PluginFieldCollection(list(fields))

    def create_plugin(self, name, fields, phase):
        given = {"groups": [1], "scale": [1.0]}
        for field in (fields[index] for index in range(len(fields))):
            require(field.type.name == FIELDS[field.name], "field type")
            given[field.name] = field.data.tolist()
        size, (stride,), (groups,) = given["size"], given["stride"], given["groups"]
        (scale,) = given["scale"]
        require(len(size) == 2 and all(1 <= side <= 64 for side in size), "size")
        require(1 <= stride <= 8, "stride")
        require(1 <= groups <= 32, "groups")
        require(0 < scale < np.inf, "scale")
        return Regions(size, stride, groups)
