"""One IPluginV3 and its creator, for every plugin. Importing this opens TensorRT.

The bindings turn an exception into a failed call, and write its text to stderr.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from checkers import Format, Spec, Tensor, builtin_specs, vendor_specs
from checkers.tensors import TENSORRT_TYPES
from safe_plugins._runtime.kernel import checked_tactic
from safe_plugins._runtime.native import FORMATS, NAMESPACE, NativePlugin
from safe_plugins._runtime.project import Project
from safe_plugins.errors import BackendError, refusal
from safe_plugins.tensorrt import fields
from safe_plugins.tensorrt.bindings import trt
from safe_plugins.tensorrt.execution import Execution
from safe_plugins.tensorrt.layers import Layer
from safe_plugins.tensorrt.library import outlive_tensorrt


class Plugin(trt.IPluginV3, trt.IPluginV3OneCore, trt.IPluginV3OneBuild, trt.IPluginV3OneRuntime):
    def __init__(
        self, layer: Layer, device: str, namespace: str = NAMESPACE, tactic: int = 0
    ) -> None:
        trt.IPluginV3.__init__(self)
        trt.IPluginV3OneCore.__init__(self)
        trt.IPluginV3OneBuild.__init__(self)
        trt.IPluginV3OneRuntime.__init__(self)
        self._layer, self._device, self._namespace = layer, device, namespace
        self._backend, self._tactic = None if device == "cpu" else "cuda", tactic
        self._native = NativePlugin(layer.project).create(layer.call([]))
        self._stored = [fields.stored(layer)]  # TensorRT may still point at an earlier one
        self._execution: Execution | None = None
        self.plugin_name, self.plugin_version = layer.spec.name, layer.spec.version
        self.plugin_namespace = namespace
        self.num_outputs = self._native.output_count()
        outlive_tensorrt(self)

    def get_capability_interface(self, kind: trt.PluginCapabilityType) -> Plugin:
        return self

    def clone(self) -> Plugin:
        return Plugin(self._layer, self._device, self._namespace, self._tactic)

    def destroy(self) -> None:
        self.__dict__.clear()

    # Building. Nothing here calls CUDA.

    def get_output_data_types(self, input_types: Sequence[trt.DataType]) -> list[trt.DataType]:
        return list(map(trt.DataType, self._native.output_types(list(map(int, input_types)))))

    def get_output_shapes(
        self,
        inputs: Sequence[trt.DimsExprs],
        shape_inputs: Sequence[trt.DimsExprs],
        builder: trt.IExprBuilder,
    ) -> list[trt.DimsExprs]:
        shapes = self._native.output_shapes(
            [[shape[axis] for axis in range(len(shape))] for shape in inputs],
            builder.constant,
            lambda code, left, right: builder.operation(trt.DimensionOperation(code), left, right),
        )
        outputs = [trt.DimsExprs(len(shape)) for shape in shapes]
        for output, shape in zip(outputs, shapes, strict=True):
            for axis, extent in enumerate(shape):
                output[axis] = extent
        return outputs

    def supports_format_combination(
        self, position: int, tensors: Sequence[trt.DynamicPluginTensorDesc], input_count: int
    ) -> bool:
        chosen = [(int(one.desc.type), int(one.desc.format)) for one in tensors[: position + 1]]
        if not self._native.supports(chosen, input_count):
            return False
        if position != input_count - 1 or all(code == Format.LINEAR.code for _, code in chosen):
            return True
        # A vectorised format may suit only some shapes, and a refusal later would end the build.
        corners = _corners(tensors[:input_count])
        return all(self._layer.check(inputs).ok for inputs in corners)

    def configure_plugin(
        self,
        inputs: Sequence[trt.DynamicPluginTensorDesc],
        outputs: Sequence[trt.DynamicPluginTensorDesc],
    ) -> None:
        self._layer.check_range(_corners(inputs))
        self._workspace_size(inputs)  # a failure in get_workspace_size would be taken for 0

    def get_workspace_size(
        self,
        inputs: Sequence[trt.DynamicPluginTensorDesc],
        outputs: Sequence[trt.DynamicPluginTensorDesc],
    ) -> int:
        size = self._workspace_size(inputs)
        if self._layer.project:  # TensorRT asks a clone for each profile, and then stores it
            size = max(size, self._layer.reserved_bytes or 0)
            self._layer = replace(self._layer, reserved_bytes=size)
            self._stored.append(fields.stored(self._layer))
        return size

    def _workspace_size(self, inputs: Sequence[trt.DynamicPluginTensorDesc]) -> int:
        self._native.configure(_corners(inputs)[-1], self._backend)
        return self._native.workspace_size()

    def get_valid_tactics(self) -> list[int]:
        return list(self._native.tactics(self._backend))

    def get_fields_to_serialize(self) -> trt.PluginFieldCollection:
        return self._stored[-1].fields

    # Running.

    def attach_to_context(self, context: trt.IPluginResourceContext) -> Plugin:
        execution, attached = Execution(self._layer, self._device, context), self.clone()
        attached._execution = execution
        return attached

    def set_tactic(self, tactic: int) -> None:
        self._tactic = checked_tactic(tactic, self.get_valid_tactics())

    def on_shape_change(
        self, inputs: Sequence[trt.PluginTensorDesc], outputs: Sequence[trt.PluginTensorDesc]
    ) -> None:
        # A builder that times the plugin is not documented to attach it first.
        self._execution = self._execution or Execution(self._layer, self._device)
        self._execution.prepare(_tensors(inputs), _tensors(outputs), self._tactic)

    def enqueue(
        self,
        input_descriptors: Sequence[trt.PluginTensorDesc],
        output_descriptors: Sequence[trt.PluginTensorDesc],
        inputs: Sequence[int],
        outputs: Sequence[int],
        workspace: int,
        stream: int,
    ) -> None:
        if self._execution is None:
            raise BackendError(f"{self._layer.spec} is enqueued before it is set up")
        tensors = _tensors(input_descriptors), _tensors(output_descriptors)
        kernel = self._execution.prepare(*tensors, self._tactic)
        reserved = self._layer.reserved_bytes
        if reserved is not None and kernel.workspace_size > reserved:
            raise refusal(
                f"the workspace of {self._layer.spec} needs {kernel.workspace_size} bytes, and the "
                f"engine has {reserved}; workspace_bytes must not shrink as a shape grows"
            )
        self._execution.launch(kernel, inputs, outputs, workspace, stream)


class Creator(trt.IPluginCreatorV3One):
    """TensorRT's buffers are on "cuda". With "cpu" the same life cycle runs on host memory."""

    def __init__(
        self,
        spec: Spec,
        device: str = "cuda",
        project: Project | None = None,
        namespace: str = NAMESPACE,
    ) -> None:
        trt.IPluginCreatorV3One.__init__(self)
        self._spec, self._device, self._declared = spec, device, fields.declared(spec)
        self.name, self.plugin_version, self.plugin_namespace = spec.name, spec.version, namespace
        self._project, self._namespace = project, namespace
        self.field_names = self._declared.fields

    def create_plugin(
        self, name: str, given: trt.PluginFieldCollection, phase: trt.TensorRTPhase
    ) -> Plugin:
        listed = [given[index] for index in range(len(given or ()))]
        layer = fields.read_layer(
            self._spec, listed, self._project, is_stored=phase == trt.TensorRTPhase.RUNTIME
        )
        return Plugin(layer, self._device, self._namespace)


_registered: list[Creator] = []  # the registry does not own its creators


def register_creators(projects: Sequence[Project] = ()) -> None:
    for spec in builtin_specs():
        _register(spec, NAMESPACE, None)
    for project in projects:
        for spec in project.specs:
            for namespace in spec.namespaces:
                _register(spec, namespace, project)


def _register(spec: Spec, namespace: str, project: Project | None) -> None:
    registry, identity = trt.get_plugin_registry(), (spec.name, spec.version, namespace)
    present = registry.get_creator(*identity)
    if present is None:
        creator = Creator(spec, project=project, namespace=namespace)
        if not registry.register_creator(creator, namespace):
            raise BackendError(f"TensorRT did not register {spec}")
        _registered.append(creator)
    elif project and _is_anothers(identity, present, project):
        raise BackendError(
            f"TensorRT already has another {spec} in the namespace {namespace!r}; "
            f"change `name` or `namespaces` in {project.spec_file}"
        )


def _is_anothers(identity: tuple[str, str, str], present: object, project: Project) -> bool:
    """Otherwise it came from an earlier call or from the C++ library, and serves as well."""
    if isinstance(present, Creator):
        return present._project != project
    is_ours = identity[2] == NAMESPACE and builtin_specs().find(*identity)
    return bool(is_ours or vendor_specs().find(*identity))


def _tensor(descriptor: trt.PluginTensorDesc, dims: trt.Dims) -> Tensor:
    dtype, format = TENSORRT_TYPES[int(descriptor.type)], FORMATS[int(descriptor.format)]
    return Tensor(dtype, tuple(dims), format)


def _tensors(descriptors: Sequence[trt.PluginTensorDesc]) -> tuple[Tensor, ...]:
    return tuple(_tensor(one, one.dims) for one in descriptors)


def _corners(inputs: Sequence[trt.DynamicPluginTensorDesc]) -> list[list[Tensor]]:
    ends = ("min", "opt", "max")
    return [[_tensor(one.desc, getattr(one, end)) for one in inputs] for end in ends]
