"""A plugin that accepts everything. A call that fails with it is refused by TensorRT itself."""

from __future__ import annotations

from collections.abc import Sequence

from checkers import Tensor
from safe_plugins.tensorrt.bindings import trt


class ControlCreator(trt.IPluginCreatorV3One):
    def __init__(self, field_names: trt.PluginFieldCollection) -> None:
        trt.IPluginCreatorV3One.__init__(self)
        self.name, self.plugin_version, self.plugin_namespace = "FuzzControl", "1", "safe_plugins"
        self.field_names = field_names
        self.outputs: Sequence[Tensor] = ()
        """What its next plugin gives."""
        self.was_configured = False

    def create_plugin(self, name: str, fields: object, phase: object) -> _Control:
        return _Control(self)


class _Control(trt.IPluginV3, trt.IPluginV3OneCore, trt.IPluginV3OneBuild, trt.IPluginV3OneRuntime):
    def __init__(self, creator: ControlCreator) -> None:
        for role in _Control.__bases__:
            role.__init__(self)
        self.plugin_name, self.plugin_version = creator.name, creator.plugin_version
        self.plugin_namespace, self.num_outputs = creator.plugin_namespace, len(creator.outputs)
        self._creator, self._fields = creator, trt.PluginFieldCollection([])

    def get_capability_interface(self, kind: object) -> _Control:
        return self

    def clone(self) -> _Control:
        return _Control(self._creator)

    def get_output_data_types(self, input_types: object) -> list[trt.DataType]:
        return [trt.DataType(output.dtype.code) for output in self._creator.outputs]

    def get_output_shapes(
        self, inputs: object, shape_inputs: object, builder: trt.IExprBuilder
    ) -> list[trt.DimsExprs]:
        shapes = [trt.DimsExprs(len(output.shape)) for output in self._creator.outputs]
        for shape, output in zip(shapes, self._creator.outputs, strict=True):
            for axis, extent in enumerate(output.extents):
                shape[axis] = builder.constant(extent)
        return shapes

    def supports_format_combination(
        self, position: int, tensors: Sequence[trt.DynamicPluginTensorDesc], input_count: int
    ) -> bool:
        return bool(tensors[position].desc.format == trt.TensorFormat.LINEAR)

    def configure_plugin(self, inputs: object, outputs: object) -> None:
        self._creator.was_configured = True

    def get_fields_to_serialize(self) -> trt.PluginFieldCollection:
        return self._fields
