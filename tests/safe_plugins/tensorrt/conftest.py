import functools

import onnx
import pytest

from safe_plugins.tensorrt import register
from tests.safe_plugins.tensorrt import support


@pytest.fixture(params=support.ADAPTERS)
def adapter(request):
    return request.param


@functools.cache
def registered_probe():
    """TensorRT owns no creator, so the cache keeps it."""
    from tests.safe_plugins.tensorrt.probe import ProbeCreator, trt

    probe = ProbeCreator()
    assert trt.get_plugin_registry().register_creator(probe, "")
    return probe


@pytest.fixture
def build(adapter, tmp_path):
    """Builds an engine, and gives it with what the probe saw."""
    trt = support.require_builder()
    from safe_plugins.tensorrt import builder as steps

    probe, builder = registered_probe(), trt.Builder(support.logger())
    if adapter == "python":
        register()
    else:
        registry = builder.get_plugin_registry()  # which comes before the global one
        assert registry.load_library(str(support.plugin_library()))
        creator = registry.get_creator("MaxPoolPlugin", "1", "safe_plugins")
        assert creator.api_language == trt.APILanguage.CPP

    def run(model, *shapes):
        onnx.save(model, tmp_path / "model.onnx")
        probe.seen.clear()
        network = steps.parse(builder, tmp_path / "model.onnx")
        profiles = [{"shapes": corners, "values": {}} for corners in shapes]
        return bytes(steps.build(builder, network, profiles, lambda phase: None)), probe.seen

    return run
