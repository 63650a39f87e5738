"""`python -m benchmarks.proofs FOLDER` times `check`: on real models, and as a model grows."""

from __future__ import annotations

import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import click
import onnx

from safe_plugins import engine
from safe_plugins.cli.command import Command

_PROFILES = {
    "resnet18": ("images:1x3x32x32", "images:8x3x1024x1024"),
    "squeezenet1_1": ("images:1x3x17x17", "images:8x3x1024x1024"),
    "minilm": ("input_ids:1x1", "input_ids:32x512"),
    "maskrcnn": ("images:3x200x200", "images:3x1333x1333"),
}
_SMALLEST, _LARGEST = "x0:1x8x16x16", "x0:8x8x512x512"
_INPUTS = """float[n, 8, h, w] x0, float[8, 8, 3, 3] filters, float[8] gamma, float[8] beta"""
# Each takes the tensor {x} to {y}, and names the others after {y}.
_BLOCKS = {
    "convolution": """
        {y}c = Conv <pads = [1, 1, 1, 1]> ({x}, filters)
        {y}r = Relu ({y}c)
        {y}s = Add ({y}r, {x})
        {y} = MaxPool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> ({y}s)""",
    "attention": """
        {y}shape = Shape ({x})
        {y}flat = Constant <value_ints = [0, 8, -1]> ()
        {y}f = Reshape ({x}, {y}flat)
        {y}t = Transpose <perm = [0, 2, 1]> ({y}f)
        {y}m = MatMul ({y}f, {y}t)
        {y}p = Softmax ({y}m)
        {y}a = MatMul ({y}t, {y}p)
        {y}s = Add ({y}a, {y}t)
        {y}n = LayerNormalization ({y}s, gamma, beta)
        {y}b = Transpose <perm = [0, 2, 1]> ({y}n)
        {y} = Reshape ({y}b, {y}shape)""",
    "branches": """
        {y}n = Shape <start = 3> ({x})
        {y}limit = Constant <value_int = 100> ()
        {y}c = Less ({y}n, {y}limit)
        {y} = If ({y}c) <
            then_branch = a () => (float[] {y}a) {{ {y}a = Relu ({x}) }},
            else_branch = b () => (float[] {y}b) {{ {y}b = Neg ({x}) }}>""",
    "selection": """
        {y}m = ReduceMax <axes = [1, 2, 3], keepdims = 0> ({x})
        {y}k = NonZero ({y}m)
        {y}front = Constant <value_ints = [0]> ()
        {y}i = Squeeze ({y}k, {y}front)
        {y} = Gather ({x}, {y}i)""",
}


def _cold_start(model: Path, smallest: str, largest: str) -> tuple[float, float]:
    """The seconds of one process: by the clock, and of the processor."""
    command = [sys.executable, "-m", "safe_plugins", "check", str(model)]
    command += [f"--minShapes={smallest}", f"--maxShapes={largest}"]
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    elapsed, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode not in (0, 3):
        raise SystemExit(done.stdout + done.stderr)
    return elapsed, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _chain(block: str, count: int = 1) -> onnx.ModelProto:
    body = "".join(block.format(x=f"x{index}", y=f"x{index + 1}") for index in range(count))
    header = '<ir_version: 8, opset_import: ["": 17]>'
    return onnx.parser.parse_model(f"{header} chain ({_INPUTS}) => (float[] x{count}) {{{body}}}")


def _proof_seconds(model: onnx.ModelProto) -> float:
    start = time.process_time()
    report = engine.check(model, min_shapes=_SMALLEST, max_shapes=_LARGEST)
    if report.exit_status:
        raise SystemExit(report.findings[0].message)
    return time.process_time() - start


def _growth(short: onnx.ModelProto, long: onnx.ModelProto) -> float:
    """The short one runs on both sides of the long one, so that both meet the same noise."""
    seconds = list(map(_proof_seconds, [*[short] * 3, long, *[short] * 3]))
    return seconds.pop(3) / median(seconds)


@click.command(cls=Command, epilog=f"FOLDER holds {', '.join(_PROFILES)} as .onnx.")
@click.argument("folder", type=Path)
@click.option("--rounds", type=click.IntRange(1), default=5, help="Turns for each model.")
@click.option("--nodes", type=click.IntRange(20), default=300, help="Of the shorter chains.")
def main(folder: Path, rounds: int, nodes: int) -> None:
    """Times `check` from a cold start, and on chains of ten times the nodes."""
    turns = [
        [_cold_start(folder / f"{name}.onnx", *profile) for name, profile in _PROFILES.items()]
        for _ in range(rounds)
    ]
    for name, runs in zip(_PROFILES, zip(*turns, strict=True), strict=True):
        clock, processor = zip(*runs, strict=True)
        spread = f"{min(clock):.2f} to {max(clock):.2f}"
        click.echo(f"{name}: {median(clock):.2f} s ({spread}), CPU {median(processor):.2f} s")
    for name, block in _BLOCKS.items():
        count = nodes // len(_chain(block).graph.node)
        short, long = _chain(block, count), _chain(block, 10 * count)
        _proof_seconds(short)  # loads the rules and contracts
        ratio = median(_growth(short, long) for _ in range(rounds))
        click.echo(f"{name}: {len(long.graph.node)} nodes take {ratio:.1f}x the time of a tenth")


if __name__ == "__main__":
    main()
