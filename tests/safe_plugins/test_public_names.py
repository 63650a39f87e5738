"""A name is public if a public module's `__all__` lists it. Once released, it stays."""

import ast
import inspect

import safe_plugins as sp
from safe_plugins import reference
from safe_plugins._registry import OPERATORS
from tests.conftest import ROOT

RELEASED_OPERATORS = {"max_pool", "roi_align", "roi_align_grad", "roi_pool", "skip_layer_norm"}
# Besides the operators, which `safe_plugins`, `reference` and `torch` add from the registry.
PUBLIC = {
    "safe_plugins": """backends load restore Plugin
        Array DType Format Tensor Formatted from_format to_format
        Error BackendError ConsistencyError DataFault StateError Fault""",
    "safe_plugins.cli": "main",
    "safe_plugins.engine": "check rewrite build Report ModelError",
    "safe_plugins.evaluator": "load_model",
    "safe_plugins.fuzz": "assert_conforms",
    "safe_plugins.polygraphy": "CpuRunner",
    "safe_plugins.reference": "evaluate",
    "safe_plugins.tensorrt": "register take_faults ContextFaults",
    "safe_plugins.verification": "Verification verify_call",
}


def test_only_these_names_are_public():
    """The files are read and not imported, since some need an optional package."""
    found = {
        ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): set(
            ast.literal_eval(statement.value)
        )
        for file in (ROOT / "safe_plugins").rglob("*.py")
        if not file.parent.name.startswith("_")
        for statement in ast.parse(file.read_text()).body
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == "__all__"
        if isinstance(statement.value, ast.List)
    }
    assert found == {module: set(names.split()) for module, names in PUBLIC.items()}


def test_every_operator_is_public():
    assert OPERATORS.keys() >= RELEASED_OPERATORS
    for module in sp, reference:
        assert set(module.__all__) == {*PUBLIC[module.__name__].split(), *OPERATORS}
        assert all(hasattr(module, name) for name in module.__all__)


def test_a_plugin_has_only_these_members():
    members = {name for name, _ in inspect.getmembers(sp.Plugin) if not name.startswith("_")}
    described = {"inputs", "outputs", "workspace_size", "device", "backend", "tactics"}
    assert members == described | {"enqueue", "take_faults", "serialize"}
