"""Answers cases by taking a library's plugin through its life in the host."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar

from checkers import Checked, Code, DType, Spec, Tensor, Weights
from checkers.checking import check_against
from checkers.generation.requirements import broken_by
from checkers.tensors import MAX_RANK, TENSORRT_TYPES
from safe_plugins._host import Creator, Host, HostError, Hung, Interface, NoDevice, StepError
from safe_plugins._host._building import formats_for
from safe_plugins.fuzz._cases import Case, Kind, MissingPlugin
from safe_plugins.fuzz._hosted.enqueue_rules import unanswered
from safe_plugins.fuzz._hosted.gpu_runs import run_on_gpu
from safe_plugins.fuzz._hosted.layouts import reads_as_valid
from safe_plugins.fuzz._hosted.life_cycle import check_life_cycle
from safe_plugins.fuzz._hosted.trial import Trial
from safe_plugins.fuzz._targets import Answer, Failure

_MAX_ELEMENTS = 2**31 - 1
_MAX_WEIGHTS = 1 << 20
_GPU_SECONDS = 60  # a first launch may compile its kernel, and a first routine load its library


class HostTarget:
    """The host is a process of its own, so this is also its own Runner."""

    life_cycle_steps: ClassVar[Sequence[str]] = ()
    is_cheap: ClassVar[bool] = False

    def __init__(self, spec: Spec, library: Path, namespaces: Sequence[str]) -> None:
        self._spec, self._library, self._namespaces = spec, library, namespaces
        self._hosts: dict[bool, tuple[Host, Creator]] = {}  # by whether it has the GPU
        self.slowest = self.seconds_hung = 0.0
        host, creator = self._open(gpu=False)
        self._fields, self._is_safe = creator.fields, creator.interface is Interface.SAFE
        self._unseen = _unseen_at_loading(host)
        self.kinds: Sequence[Kind] = Kind.FIELDS, Kind.SHAPES, Kind.LIFE_CYCLE
        self.not_covered: Sequence[str] = ("what kernels read and write, which needs a GPU",)
        try:
            self._open(gpu=True)
            self.kinds = tuple(Kind)
            self.not_covered = ("the values that kernels give, against a reference",)
        except NoDevice:
            pass
        except HostError as error:
            fix = "Put the folders of the CUDA libraries that it needs in LD_LIBRARY_PATH."
            self._unseen.append(Failure(Code.UNSEEN_CALLS, "", f"On the GPU, {error}.", fix=fix))

    def skip_reason(self, checked: Checked) -> str:
        call = checked.call
        values = call.attributes.values()
        # One that the spec requires is passed all the same, as the C++ interface can.
        required = {attribute.name for attribute in self._spec.attributes if attribute.is_required}
        if call.attributes.keys() - self._fields.keys() - required:
            return "the parser drops an attribute that the creator does not declare"
        if () in values:
            return "the parser drops an empty attribute"
        if any(isinstance(one, Weights) and math.prod(one.shape) > _MAX_WEIGHTS for one in values):
            return "the weights are too large"
        if not call.inputs or not all(map(_exists_in_tensorrt, call.inputs)):
            return "TensorRT cannot describe such inputs"
        if self._is_safe and reads_as_valid(checked):
            return "a wrong format has the strides of a right one"
        outputs = (Tensor(DType.INT8, shape) for shape in checked.output_shapes if shape)
        sizes = (math.prod(max(n, 1) for n in one.extents) for one in (*call.inputs, *outputs))
        # Past this, a refusal is no fault, and a contract that states a limit is still tested.
        is_limited = any(rule.code is Code.TENSOR_SIZE for rule in broken_by(checked))
        return "a tensor has 2^31 elements or more" * (
            max(sizes) > _MAX_ELEMENTS and not is_limited
        )

    def answers(self, cases: Sequence[Case], timeout: float) -> Iterator[Answer]:
        return (self._answer(case, timeout) for case in cases)

    def close(self) -> None:
        while self._hosts:
            self._hosts.popitem()[1][0].close()

    def _answer(self, case: Case, timeout: float) -> Answer:
        if case.kind is Kind.FIELDS:
            return Answer(fields=self._fields, failures=tuple(self._unseen))
        checked = check_against(self._spec, case.call)
        answer = self._try(case, checked, timeout, gpu=False)
        # What the stand-in has found would be found again on the GPU, or would end the process.
        if case.kind is Kind.KERNELS and answer.outputs is not None and not answer.failures:
            answer = self._try(case, checked, max(timeout, _GPU_SECONDS), gpu=True)
            if answer.failures or answer.refusal:
                self.close()  # CUDA would report the error again in the next case
        if not checked.ok and answer.outputs is not None:
            self.close()  # it may have damaged its own memory, which would show in a later case
        return answer

    def _try(self, case: Case, checked: Checked, timeout: float, gpu: bool) -> Answer:
        host, creator = self._open(gpu)
        host.process.timeout = timeout
        trial = Trial(host, creator, case, checked, gpu=gpu)
        try:
            if gpu:
                run_on_gpu(trial)
            elif (first := trial.run_once()) and case.kind is Kind.LIFE_CYCLE:
                check_life_cycle(trial, first)
        except StepError as error:
            trial.record(error)
            self.seconds_hung += timeout * isinstance(error, Hung)
        if Kind.KERNELS not in self.kinds:
            trial.failures += trial.uncompared
        elif trial.uncompared:
            trial.notes.append("copies were compared by their outputs, and not by every argument")
        self.slowest = max(self.slowest, host.process.slowest)
        return trial.answer()

    def _open(self, gpu: bool) -> tuple[Host, Creator]:
        if gpu in self._hosts and self._hosts[gpu][0].process.is_closed:
            self._hosts.pop(gpu)[0].close()
        if gpu not in self._hosts:
            host = Host(self._library, gpu=gpu)
            self._hosts[gpu] = host, self._find_creator(host)
        return self._hosts[gpu]

    def _find_creator(self, host: Host) -> Creator:
        for namespace in self._namespaces:
            if creator := host.creator(self._spec.name, self._spec.version, namespace):
                return creator
        with host:
            raise MissingPlugin.of(self._library, self._spec, self._namespaces[0], host.creators())


def _unseen_at_loading(host: Host) -> list[Failure]:
    fix = "Link it with `--cudart shared`, or set CMake's CUDA_RUNTIME_LIBRARY to Shared."
    message = "has the CUDA runtime linked in, so the host sees none of its CUDA calls."
    return [
        Failure(Code.UNSEEN_CALLS, path.name, f"{path.name} {message}", fix=fix)
        for path in host.process.imports.static_runtimes
    ] or list(unanswered(host.process.calls))


def _exists_in_tensorrt(tensor: Tensor) -> bool:
    return (
        tensor.dtype in TENSORRT_TYPES
        and len(tensor.shape) <= MAX_RANK
        and all(0 <= extent < 2**63 for extent in tensor.extents)
        and tensor.format in formats_for(tensor)
    )
