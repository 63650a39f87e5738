"""A plugin that records the shapes that TensorRT derives for its input. It opens TensorRT."""

from safe_plugins.tensorrt.library import open_tensorrt, outlive_tensorrt

trt = open_tensorrt()
_ROLES = trt.IPluginV3, trt.IPluginV3OneCore, trt.IPluginV3OneBuild, trt.IPluginV3OneRuntime


class Probe(*_ROLES):
    def __init__(self, seen):
        for role in _ROLES:
            role.__init__(self)
        self.plugin_name, self.plugin_version, self.plugin_namespace = "Probe", "1", ""
        self.num_outputs, self.seen, self.fields = 1, seen, trt.PluginFieldCollection([])
        outlive_tensorrt(self)

    def get_capability_interface(self, kind):
        return self

    def clone(self):
        return Probe(self.seen)

    def get_output_data_types(self, types):
        return types

    def get_output_shapes(self, inputs, shape_inputs, builder):
        return inputs

    def supports_format_combination(self, position, tensors, input_count):
        return tensors[position].desc.format == trt.TensorFormat.LINEAR

    def configure_plugin(self, inputs, outputs):
        (tensor,) = inputs
        self.seen.add((int(tensor.desc.type), *map(tuple, (tensor.min, tensor.opt, tensor.max))))

    def get_fields_to_serialize(self):
        return self.fields

    def attach_to_context(self, context):
        return self.clone()

    def set_tactic(self, tactic):
        pass

    on_shape_change = enqueue = lambda *arguments: None


class ProbeCreator(trt.IPluginCreatorV3One):
    def __init__(self):
        trt.IPluginCreatorV3One.__init__(self)
        self.name, self.plugin_version, self.plugin_namespace = "Probe", "1", ""
        self.seen, self.field_names = set(), trt.PluginFieldCollection([])

    def create_plugin(self, name, fields, phase):
        return Probe(self.seen)
