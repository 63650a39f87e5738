"""The build-time half of a Python plugin, with a bug for docs/fuzzing.md to catch."""

import numpy as np
import tensorrt as trt

ROLES = trt.IPluginV3, trt.IPluginV3OneCore, trt.IPluginV3OneBuild, trt.IPluginV3OneRuntime


class Subsample(*ROLES):
    def __init__(self, stride):
        for role in ROLES:
            role.__init__(self)
        self.plugin_name, self.plugin_version, self.plugin_namespace = "Subsample", "1", ""
        self.num_outputs, self.stride = 1, stride

    def get_capability_interface(self, kind):
        return self

    def clone(self):
        return Subsample(self.stride)

    def get_output_data_types(self, types):
        return types[:1]

    def get_output_shapes(self, inputs, shape_inputs, builder):
        shape, stride = trt.DimsExprs(inputs[0]), builder.constant(int(self.stride[0]))
        for axis in (2, 3):
            shape[axis] = builder.operation(trt.DimensionOperation.FLOOR_DIV, shape[axis], stride)
        return [shape]

    def supports_format_combination(self, position, tensors, input_count):
        tensor = tensors[position].desc
        return tensor.format == trt.TensorFormat.LINEAR and tensor.type in (
            trt.float32,
            trt.float16,
        )

    def configure_plugin(self, inputs, outputs):
        if len(inputs) != 1 or len(inputs[0].desc.dims) != 4:
            raise ValueError("Subsample takes one input, of rank 4")

    def get_fields_to_serialize(self):
        field = trt.PluginField("stride", self.stride, trt.PluginFieldType.INT32)
        return trt.PluginFieldCollection([field])


class Creator(trt.IPluginCreatorV3One):
    def __init__(self):
        trt.IPluginCreatorV3One.__init__(self)
        self.name, self.plugin_version, self.plugin_namespace = "Subsample", "1", ""
        field = trt.PluginField("stride", np.array([]), trt.PluginFieldType.INT32)
        self.field_names = trt.PluginFieldCollection([field])

    def create_plugin(self, name, fields, phase):
        (stride,) = (np.array(fields[index].data) for index in range(len(fields)))
        if stride.dtype != np.int32 or stride.size != 1 or not 1 <= stride[0] <= 16:
            raise ValueError("stride must be one integer, from 1 to 16")
        return Subsample(stride)
