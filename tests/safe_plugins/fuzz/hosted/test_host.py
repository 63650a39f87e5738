"""The host's own interface."""

import numpy as np
import pytest

from checkers import Tensor
from safe_plugins._host import Host, NoDevice, build, encode_fields
from safe_plugins._host._compiling import _cache, cached
from safe_plugins._host._descriptors import _layout, have_same_layout


@pytest.mark.parametrize("version", ["v3", "safe", "dynamic", "io", "ext"])
@pytest.mark.parametrize("graph", [False, True])
def test_an_engine_runs_in_another_process_and_is_timed(library, gpu, version, graph):
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    with Host(library) as host:
        fields = encode_fields({"gain": 3, "bias": 2})
        engine = build(host.creator("Scale", version), fields, [Tensor(x.dtype, x.shape)])
    with (
        Host(library, gpu=True) as host,
        host.creator("Scale", version).restore(engine.state) as plugin,
        plugin.attach() as context,
    ):
        tensors = engine.inputs, engine.outputs
        context.change_shapes(*tensors)
        run = context.enqueue(*tensors, engine.workspace, [x.tobytes()], graph=graph, repeats=5)
    assert (run.outputs, run.damage) == (((3 * x + 2).tobytes(),), ())
    assert run.seconds == pytest.approx(1e-3)  # what host_gpu.cpp says of one launch


def test_a_driver_that_is_of_no_use_means_no_device(library, compile_library, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(compile_library("empty/libcuda.so.1", None).parent))
    with pytest.raises(NoDevice, match="cuInit"):
        Host(library, gpu=True)


@pytest.mark.parametrize(
    ("format", "vector", "shape", "strides", "order"),
    [
        # The example in NvInferSafeRuntime.h.
        ("HWC8", [8, 1], [1, 2, 8, 3, 4], [192, 8, 1, 64, 16], [4, 1, 0, 3, 2]),
        ("CHW4", [4, 1], [1, 3, 4, 3, 4], [144, 48, 1, 16, 4], [4, 3, 0, 2, 1]),
        ("HWC", [1, -1], [1, 10, 3, 4], [120, 1, 40, 10], [3, 0, 2, 1]),
        ("linear", [1, -1], [1, 10, 3, 4], [120, 12, 4, 1], [3, 2, 1, 0]),
    ],
)
def test_a_safe_descriptor(format, vector, shape, strides, order):
    assert _layout(Tensor("float16", (1, 10, 3, 4), format)) == (2, *vector, shape, strides, order)


@pytest.mark.parametrize(
    ("shape", "is_same"), [((2, 1, 3, 4), True), ((2, 5, 1, 1), True), ((1, 2, 1, 2), False)]
)
def test_two_formats_can_have_one_layout(shape, is_same):
    assert have_same_layout(Tensor("float32", shape), Tensor("float32", shape, "HWC")) == is_same


def test_the_cache_is_not_reached_through_a_link_that_can_change(tmp_path, monkeypatch):
    (own := tmp_path / "own").mkdir(0o700)
    (tmp_path / "safe-plugins").symlink_to(own)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert _cache() == own.resolve()


def test_the_cache_keeps_nothing_of_a_failed_build_and_builds_once(tmp_path):
    def fail(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached(tmp_path, [b"a", b"b"], fail)
    folder = cached(tmp_path, [b"a", b"b"], lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.iterdir()] == ["whole"]
    assert cached(tmp_path, [b"a", b"b"], fail) == folder
    assert cached(tmp_path, [b"ab"], lambda folder: None) != folder
