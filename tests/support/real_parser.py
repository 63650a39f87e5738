"""TensorRT's real parser, with plugins of any name."""

from dataclasses import dataclass, field

import numpy as np
import pytest

from tests.safe_plugins.tensorrt import support


def require_rtx():
    """Another TensorRT may lack an operator, or a rule of dispatch, that the newest has."""
    trt = support.tensorrt()
    if "rtx" not in trt.__name__:
        pytest.skip("these facts are compared with TensorRT-RTX")
    return trt


@dataclass
class RealParser:
    builder: object = field(default_factory=lambda: require_rtx().Builder(support.logger()))
    fields: dict = field(default_factory=dict)
    """What the last plugin was given: each field's type, and its value if that is int32."""
    input_types: list = field(default_factory=list)
    _kept: list = field(default_factory=list)

    def register(self, name, namespace="", fields=()):
        from tests.safe_plugins.tensorrt.probe import Probe, ProbeCreator, trt

        parser = self

        class Plugin(Probe):
            def clone(self):
                clone = Plugin(set())
                clone.plugin_name, clone.plugin_namespace = name, namespace
                return clone

            def get_output_data_types(self, types):
                parser.input_types = [one.name for one in types]
                return types[:1]

            def get_output_shapes(self, inputs, shape_inputs, builder):
                return inputs[:1]

        class Creator(ProbeCreator):
            def create_plugin(self, node, given, phase):
                parser.fields = {
                    one.name: one.data.tolist() if one.type.name == "INT32" else one.type.name
                    for one in map(given.__getitem__, range(len(given)))
                }
                return Plugin(set()).clone()

        creator, nothing = Creator(), np.zeros(0, np.int32)
        declared = [trt.PluginField(one, nothing, trt.PluginFieldType.INT32) for one in fields]
        creator.name, creator.plugin_namespace = name, namespace
        creator.field_names = trt.PluginFieldCollection(declared)
        self._kept += [creator, declared]
        assert self.builder.get_plugin_registry().register_creator(creator, namespace)

    def parse(self, model):
        """The network, or None if the model is refused."""
        from safe_plugins.tensorrt.bindings import trt, typed_network

        network = typed_network(self.builder)
        parser = trt.OnnxParser(network, support.logger())
        self._kept.append(parser)  # which owns the network's weights
        return network if parser.parse(model.SerializeToString()) else None

    def imports(self, op_type):
        from safe_plugins.tensorrt.bindings import trt, typed_network

        return trt.OnnxParser(typed_network(self.builder), support.logger()).supports_operator(
            op_type
        )

    def makes_a_plugin(self, model):
        network = self.parse(model)
        layers = map(network.get_layer, range(network.num_layers)) if network else ()
        return any(layer.type.name == "PLUGIN_V3" for layer in layers)
