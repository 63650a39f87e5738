"""The rest of a plugin's life, for a valid call that has run once: its copies, tactics, formats,
ranges of shapes, and what it leaves behind.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice, zip_longest
from random import Random

from checkers import Checked, Code, Tensor
from checkers.checking import check_against
from checkers.generation.generator import Generator
from safe_plugins._host import CudaCall, Engine, Interface, Plugin, Refused, Unsupported
from safe_plugins._host._building import (
    choose_formats,
    configure,
    format_combinations,
    formats_for,
    infer_outputs,
)
from safe_plugins.fuzz._comparison import compare_outputs, wrongly_accepted
from safe_plugins.fuzz._hosted.layouts import reads_as_valid
from safe_plugins.fuzz._hosted.trial import FirstRun, Trial
from safe_plugins.fuzz._targets import Failure

_Work = Sequence[CudaCall] | None

_MAX_TACTICS = _MAX_PROFILES = 16
_MAX_SHOWN_ARGUMENTS = 16
_GROWTHS = 1, 8, 32  # the first that leaves a call valid
_CHECKSUM = re.compile(r" with the checksum \d+")
_OPAQUE_TYPES = "unknown", "char", "int8", "dims"  # they may hold a struct, with its padding


def check_life_cycle(trial: Trial, first: FirstRun) -> None:
    _check_arguments_are_seen(trial, first.work)
    _check_copies(trial, first)
    _check_leaks(trial)
    _check_tactics(trial, first.engine)
    _check_formats(trial, first.engine)
    if trial.creator.interface is not Interface.SAFE:  # whose profiles are static
        for grown in islice(_grown_calls(trial.checked), _MAX_PROFILES):
            _check_range(trial, grown)


@contextmanager
def configured(trial: Trial, *, cloned: bool) -> Iterator[tuple[Plugin, Engine]]:
    """A plugin that was never serialised, ready to enqueue, as when the builder times it."""
    with ExitStack() as stack:
        plugin = stack.enter_context(trial.creator.create(trial.fields))
        if cloned:
            plugin = stack.enter_context(plugin.clone())
        count = len(trial.positions)
        tensors = infer_outputs(plugin, trial.inputs(), shape_inputs=trial.shape_inputs)
        engine = configure(plugin, choose_formats(plugin, tensors, count, trial.choices), count)
        if plugin.interface is Interface.V3:
            plugin = stack.enter_context(plugin.attach())
        else:
            plugin.initialize()
        yield plugin, engine


def _check_arguments_are_seen(trial: Trial, work: Sequence[CudaCall]) -> None:
    for call in work:
        if not call.description:
            trial.cannot_compare("routine", f"the host does not see {call.function}'s arguments")
        elif "?" in call.description:
            fix = "Launch a kernel that nvcc compiled into the library, and install zstd and LZ4"
            trial.cannot_compare("layout", f"the host has no layout for a ? in {call}", fix)


def _check_padding(trial: Trial, expected: _Work, given: _Work) -> None:
    """For work that is otherwise the same."""
    for one, other in zip(expected or (), given or (), strict=False):
        old, new = one.possibly_padding, other.possibly_padding
        if old != new:
            reason = f"a struct for {one.function} differs in bytes that may be padding or members"
            reason += f": {_abridged(new, old)}, and not {_abridged(old, new)}"
            fix = "Fill the struct with zeros first, or embed optimised PTX for the newest GPU"
            trial.cannot_compare("padding", reason, fix)


def _check_copies(trial: Trial, first: FirstRun) -> None:
    def run(cloned: bool) -> tuple[Engine, _Work]:
        with configured(trial, cloned=cloned) as (plugin, engine):
            return engine, trial.enqueue(plugin, engine)

    copies = []
    with trial.setting("run without being serialised"):
        copies = [run(cloned=False), run(cloned=True), run(cloned=False)]
    if not copies:
        return
    (engine, original), (cloned_engine, cloned), (_, second) = copies
    if difference := _difference(original, second, "the first"):
        fix = "Make the launches depend only on the fields and shapes, and not on a seed or a count"
        trial.cannot_compare("originals", f"a second plugin with the same fields {difference}", fix)
    elif difference := _difference(original, cloned) or _stored_difference(engine, cloned_engine):
        trial.fail(Failure(Code.STATE_LOST, "clone", f"A clone {difference}."))
    elif difference := _difference(original, first.work):
        copy = "A restored plugin"
        if trial.creator.interface is not Interface.V3:
            with trial.creator.restore(engine.state) as plugin:
                plugin.initialize()
                if not _difference(original, trial.enqueue(plugin, engine)):
                    copy = "An execution context's clone"
        trial.fail(Failure(Code.STATE_LOST, copy, f"{copy} {difference}."))
    else:
        _check_padding(trial, original, cloned)
        _check_padding(trial, original, first.work)


def _difference(expected: _Work, given: _Work, other: str = "the original") -> str:
    if expected is not None and given is not None:
        for one, another in zip_longest(map(str, expected), map(str, given), fillvalue="nothing"):
            if one != another:
                return (
                    f"runs {_abridged(another, one)}, where {other} runs {_abridged(one, another)}"
                )
    return ""


def _abridged(call: str, other: str) -> str:
    """Structs make a launch long, so this leaves out what the two have in common."""
    parts, others = call.split(", "), other.split(", ")
    if len(parts) != len(others) or len(parts) <= _MAX_SHOWN_ARGUMENTS:
        return call
    first = call.rpartition(">>>(")[0].count(", ")
    shown = (
        part if at <= first or at == len(parts) - 1 or part != others[at] else "..."
        for at, part in enumerate(parts)
    )
    return re.sub(r"(, \.\.\.)+", ", ...", ", ".join(shown))


def _stored_difference(original: Engine, clone: Engine) -> str:
    """An IPluginV3 only ever runs as a clone, so its launches cannot show what cloning loses."""
    if (original.outputs, original.workspace) != (clone.outputs, clone.workspace):
        return "has other outputs than the original, or another workspace"
    if len(original.state) != len(clone.state):
        return "stores another number of fields than the original"
    for one, other in zip(original.state, clone.state, strict=True):
        if one != other and (one.length != other.length or one.type_name not in _OPAQUE_TYPES):
            return f"stores another {one.name or 'state'!r} than the original"
    return ""


def _check_leaks(trial: Trial) -> None:
    """Earlier lives have made whatever the library keeps for good."""
    before = trial.host.device_bytes()
    trial.run_once()
    if (leaked := trial.host.device_bytes() - before) > 0:
        message = f"Each life of the plugin leaves {leaked} bytes of device memory allocated."
        trial.fail(Failure(Code.DEVICE_LEAK, "", message))


def _check_tactics(trial: Trial, engine: Engine) -> None:
    if 0 in engine.tactics or len(set(engine.tactics)) != len(engine.tactics):
        message = f"The tactics {list(engine.tactics)} are not distinct and other than 0."
        trial.fail(Failure(Code.LIFE_CYCLE, "tactics", message))
    for tactic in engine.tactics[1:_MAX_TACTICS]:
        with trial.setting(f"given the tactic {tactic}"), trial.restored(engine) as context:
            trial.enqueue(context, engine, tactic)


def _check_formats(trial: Trial, first: Engine) -> None:
    """TensorRT may choose any combination that the plugin says it supports."""
    count = len(trial.positions)
    with trial.creator.create(trial.fields) as plugin:
        tensors = infer_outputs(plugin, trial.inputs(), shape_inputs=trial.shape_inputs)
        found = format_combinations(plugin, tensors, count, lambda at, all: formats_for(all[at]))
        for combination in list(found):
            chosen = [tensor.smallest for tensor in combination]
            if chosen == [*first.inputs, *first.outputs]:
                continue
            checked = _with_inputs(trial, chosen[:count])
            if trial.creator.interface is Interface.SAFE and reads_as_valid(checked):
                continue
            with trial.setting(f"given the formats {', '.join(one.format for one in chosen)}"):
                if not checked.ok:
                    trial.fail(wrongly_accepted(checked))
                    continue
                with plugin.clone() as clone:
                    engine = configure(clone, combination, count)
                with trial.restored(engine) as context:
                    trial.enqueue(context, engine)


def _with_inputs(trial: Trial, tensors: Sequence[Tensor]) -> Checked:
    call, given = trial.checked.call, dict(zip(trial.positions, tensors, strict=True))
    inputs = tuple(given.get(at, tensor) for at, tensor in enumerate(call.inputs))
    return check_against(trial.spec, replace(call, inputs=inputs))


def _check_range(trial: Trial, grown: Checked) -> None:
    shapes = ", ".join(str(list(tensor.shape)) for tensor in trial.inputs(grown))
    with trial.setting(f"built for the range of shapes from these to {shapes}"):
        try:
            engine = trial.build(largest=grown)
        except (Refused, Unsupported):
            # A contract does not say which extents may vary.
            trial.notes.append("a range of shapes was left out, as the plugin wants a static one")
            return
        for checked, outputs in (trial.checked, engine.outputs), (grown, engine.largest_outputs):
            for failure in compare_outputs(checked, outputs):
                if failure.code is Code.OUTPUT_SHAPE:
                    trial.fail(failure)

        def run(*steps: bool) -> _Work:
            with trial.restored(engine) as context:
                return [trial.enqueue(context, engine, largest=step) for step in steps][-1]

        _check_shape_changes(trial, run)


def _check_shape_changes(trial: Trial, run: Callable[..., _Work]) -> None:
    fresh, reshaped = _without_content(run(True)), _without_content(run(False, True))
    if not (difference := _difference(fresh, reshaped, "a new context")):
        _check_padding(trial, fresh, reshaped)
    elif not _difference(fresh, _without_content(run(True))):
        message = f"After a change of shapes, the plugin {difference}."
        trial.fail(Failure(Code.STATE_LOST, "shapes", message))


def _without_content(work: _Work) -> _Work:
    """The plugin's own memory may hold what an earlier run left there."""
    return work and [
        call._replace(
            description=_CHECKSUM.sub("", call.description),
            possibly_padding=_CHECKSUM.sub("", call.possibly_padding),
        )
        for call in work
    ]


def _grown_calls(checked: Checked) -> Iterator[Checked]:
    """For each axis, a valid call in which that is longer, and no other is shorter."""
    assert checked.spec is not None
    call, generator = checked.call, Generator(checked.spec, Random(0))
    seen = {call.inputs}

    def is_growth(grown: Checked) -> bool:
        return (
            grown.ok
            and replace(grown.call, inputs=call.inputs) == call
            and len(grown.call.inputs) == len(call.inputs)
            and all(map(_contains, grown.call.inputs, call.inputs))
        )

    for slot, extent in generator.args.slots(call).items():
        if slot.name in checked.spec.named_inputs(call):
            edits = (generator.args.put_slot(call, slot, extent + more) for more in _GROWTHS)
            repaired = ([*generator.repair(edit, frozenset([slot]))][-1] for edit in edits)
            grown = next(filter(is_growth, repaired), None)
            if grown and grown.call.inputs not in seen:
                seen.add(grown.call.inputs)
                yield grown


def _contains(large: Tensor, small: Tensor) -> bool:
    return (
        replace(large, shape=small.shape) == small
        and len(large.shape) == len(small.shape)
        and all(a >= b for a, b in zip(large.extents, small.extents, strict=True))
    )
