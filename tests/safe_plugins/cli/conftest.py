import shutil

import numpy as np
import onnx
import pytest

from safe_plugins.cli import main
from tests.safe_plugins.tensorrt import support
from tests.support.models import POOL3, proto


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    support.require_builder()
    folder = tmp_path_factory.mktemp("built")
    model = proto(
        "float[1, 2, 5, 5] x", f"c = Mul (x, w) y = {POOL3} (c)", outputs="float[1,2,3,3] y"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((5, 5), np.float32), "w"))
    onnx.save(model, folder / "m.onnx", save_as_external_data=True, location="w", size_threshold=0)
    with pytest.raises(SystemExit, match="0"):
        main(["build", str(folder / "m.onnx"), "-o", str(folder / "e")])
    return folder


@pytest.fixture
def copy(built, tmp_path):
    return shutil.copytree(built, tmp_path / "copy")
