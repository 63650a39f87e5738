import pytest

from safe_plugins import BackendError
from safe_plugins.tensorrt.library import module_name


@pytest.fixture(scope="session")
def builder():
    """Only the workers open TensorRT."""
    try:
        name = module_name()
    except BackendError as error:
        pytest.skip(str(error))
    if "rtx" not in name:
        pytest.skip("only TensorRT-RTX builds without a GPU")
