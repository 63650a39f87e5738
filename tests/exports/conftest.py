import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """Exports each model once. SAFE_PLUGINS_EXPORTS names a folder that keeps them between runs."""
    pytest.importorskip("transformers")
    architectures = pytest.importorskip("tests.exports.architectures")
    folder = Path(os.environ.get("SAFE_PLUGINS_EXPORTS") or tmp_path_factory.mktemp("exports"))
    folder.mkdir(parents=True, exist_ok=True)

    def path_of(name, exporter):
        path = folder / f"{name}_{exporter}.onnx"
        if not path.exists():
            architectures.export(name, exporter, path)
        return path

    return path_of
