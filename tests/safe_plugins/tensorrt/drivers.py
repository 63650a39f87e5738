"""Calls each adapter as TensorRT does at run time, which TensorRT itself cannot without a GPU.

Both drivers have the same methods. `tensors` are the inputs and then the outputs, `corners` are
such lists at the minimum, optimum and maximum, and fields are arrays by name. A refusal is an
`Error`. Any object serves as the `resources` of an execution context.
"""

import numpy as np

from checkers import builtin_specs
from safe_plugins._host import TensorRange
from safe_plugins._runtime.devices import open_device
from safe_plugins.tensorrt import take_faults
from tests.kernels import tester
from tests.safe_plugins.tensorrt import hosts, support

_FIELD_TYPES = {"float16": 0, "float32": 1, "int32": 5, "bfloat16": 9, "int64": 10}


def _field_dtype(kind):
    (name,) = (name for name, code in _FIELD_TYPES.items() if code == kind)
    return np.dtype(name)


class PythonDriver:
    def __init__(self, plugin):
        self.plugin, self.trt = plugin, support.tensorrt()

    @classmethod
    def create(cls, name, version, fields, *, is_stored, device="cpu"):
        trt = support.tensorrt()
        from safe_plugins.tensorrt.adapter import Creator
        from safe_plugins.tensorrt.fields import Collection

        creator = Creator(builtin_specs().find(name, version), device)
        phase = trt.TensorRTPhase.RUNTIME if is_stored else trt.TensorRTPhase.BUILD
        given = Collection(fields)
        return cls(creator.create_plugin("layer", trt.PluginFieldCollection_(given.fields), phase))

    def _descriptor(self, tensor):
        descriptor = self.trt.PluginTensorDesc()
        descriptor.dims, descriptor.type = tensor.shape, self.trt.DataType(tensor.dtype.code)
        descriptor.format = self.trt.TensorFormat(tensor.format.code)
        return descriptor

    def _split(self, items):
        return items[: -self.plugin.num_outputs], items[-self.plugin.num_outputs :]

    def _sides(self, tensors):
        return self._split(list(map(self._descriptor, tensors)))

    def _ranges(self, corners):
        ranges = []
        for tensors in zip(*corners, strict=True):
            ranges.append(one := self.trt.DynamicPluginTensorDesc())
            one.desc = self._descriptor(tensors[0])
            one.min, one.opt, one.max = (tensor.shape for tensor in tensors)
        return self._split(ranges)

    def clone(self):
        return PythonDriver(self.plugin.clone())

    def destroy(self):
        self.plugin.destroy()

    def configure(self, corners):
        self.plugin.configure_plugin(*self._ranges(corners))

    def workspace_size(self, corners):
        return self.plugin.get_workspace_size(*self._ranges(corners))

    def stored(self):
        fields = {}
        for field in self.plugin.get_fields_to_serialize():
            kind, field.type = field.type, self.trt.PluginFieldType.INT8
            dtype, count = _field_dtype(int(kind)), field.size
            field.size = count * dtype.itemsize
            fields[field.name] = np.array(field.data).view(dtype)
            field.type, field.size = kind, count
        return fields

    def attach(self, resources):
        return PythonDriver(self.plugin.attach_to_context(resources))

    def set_tactic(self, tactic):
        self.plugin.set_tactic(tactic)

    def change_shapes(self, tensors):
        self.plugin.on_shape_change(*self._sides(tensors))

    def enqueue(self, tensors, buffers, workspace):
        self.plugin.enqueue(*self._sides(tensors), *self._split(buffers), workspace, 0)

    def enqueue_without_data(self, tensors):
        self.enqueue(tensors, [(1 + at) << 20 for at in range(len(tensors))], 1 << 30)

    def check(self, case, workspace_size, device="cpu"):
        place, outputs = open_device(device), [output.tensor for output in case.outputs]
        blanks = (
            tester.filled(of.physical_shape, of.dtype.value, tester.SENTINEL) for of in outputs
        )
        arrays = *tester.stored_inputs(case), *blanks, tester.filled(workspace_size, "uint8", 0xFF)
        *buffers, workspace = (tester.GuardedBuffer(place, of, tester.SENTINEL) for of in arrays)
        self.enqueue([*case.inputs, *outputs], [of.address for of in buffers], workspace.address)
        faults = take_faults(device)
        workspace.read("the workspace")
        tester.verify(case, tuple(of.read("an output") for of in buffers[-len(outputs) :]), faults)


class HostDriver:
    """The standard C++ adapter, on the CPU kernels. on_simulated_cuda.py reads its faults."""

    def __init__(self, plugin, output_count):
        self.plugin, self.output_count = plugin, output_count

    @classmethod
    def create(cls, name, version, fields, *, is_stored):
        creator = hosts.host_of(hosts.STANDARD).creator(name, version, "safe_plugins")
        plugin = (creator.restore if is_stored else creator.create)(hosts.to_fields(fields))
        return cls(plugin, len(builtin_specs().find(name, version).outputs))

    def _split(self, items):
        return items[: -self.output_count], items[-self.output_count :]

    def _ranges(self, corners):
        ranges = [
            TensorRange(low, high.shape, tuple(np.not_equal(low.shape, high.shape).tolist()))
            for low, high in zip(corners[0], corners[-1], strict=True)
        ]
        return self._split(ranges)

    def clone(self):
        return HostDriver(self.plugin.clone(), self.output_count)

    def destroy(self):
        self.plugin.destroy()

    def configure(self, corners):
        self.plugin.configure(*self._ranges(corners))

    def workspace_size(self, corners):
        return self.plugin.workspace_size(*self._ranges(corners))

    def stored(self):
        return hosts.to_arrays(self.plugin.serialize())

    def attach(self, resources):
        return HostDriver(self.plugin.attach(), self.output_count)

    def set_tactic(self, tactic):
        self.plugin.set_tactic(tactic)

    def change_shapes(self, tensors):
        self.plugin.change_shapes(*self._split(tensors))

    def enqueue_without_data(self, tensors):
        self.plugin.enqueue(*self._split(tensors), 1 << 20)

    def check(self, case, workspace_size):
        _, outputs = hosts.enqueue(self.plugin, case, workspace_size)
        tester.verify(case, outputs, case.faults)


DRIVERS = {"python": PythonDriver, "c++": HostDriver}
