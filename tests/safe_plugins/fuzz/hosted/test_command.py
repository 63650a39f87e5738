"""`safe-plugins fuzz --library` on a compiled library, as a user runs it."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from cuda import pathfinder

from safe_plugins._host._compiling import HEADERS, MissingHeaders
from safe_plugins._runtime.library import DIRECTORY
from safe_plugins.fuzz import _libraries

SPEC = yaml.safe_load(Path(__file__).with_name("Scale.yaml").read_text())


@pytest.fixture
def fuzz(run, tmp_path, monkeypatch):
    """Gives the exit status, the codes and the report."""
    monkeypatch.chdir(tmp_path)

    def run_on(library, *versions, **keys):
        contracts = dict.fromkeys(versions, SPEC["versions"]["v3"] | keys)
        Path("Scale.yaml").write_text(yaml.safe_dump(SPEC | {"versions": contracts}))
        options = "--spec=Scale.yaml", "--cases=30", "--format=json"
        status, text, error = run("fuzz", "--library", library, *options)
        report = json.loads(text) if text else {"findings": [], "error": error}
        return status, [finding["code"] for finding in report["findings"]], report

    return run_on


@pytest.fixture(scope="module")
def loadable(compile_library, gpu_folder):
    """Real TensorRT can load this one."""
    runtime = f"-L{gpu_folder}", "-l:libcudart.so.13", f"-Wl,-rpath,{gpu_folder}"
    return compile_library("libloadable.so", "plugins.cpp", *runtime)


def test_a_missing_version_loses_no_finding_and_that_replays(fuzz, run, library, monkeypatch):
    monkeypatch.setenv("FAULT", "wait")
    assert fuzz(library, "absent", "safe")[:2] == (1, ["wait-in-enqueue", "not-exercised"])
    [saved] = Path("fuzz-cases").iterdir()
    assert run("fuzz", "--replay", saved)[0] == 1
    monkeypatch.delenv("FAULT")
    # As the first release wrote it.
    content = json.loads(saved.read_text())
    del content["vendor"], content["values"]
    saved.write_text(json.dumps(content))
    assert run("fuzz", "--replay", saved)[0] == 0


def test_a_fault_that_the_spec_lists_is_counted_apart(fuzz, library, monkeypatch):
    monkeypatch.setenv("FAULT", "wait")
    known = [{"finding": "wait-in-enqueue", "message": "It waits."}]
    status, codes, report = fuzz(library, "dynamic", known_faults=known)
    assert (status, codes) == (0, [])
    assert list(report["campaigns"][0]["known_faults"]) == ["[wait-in-enqueue] It waits."]


@pytest.mark.parametrize("fault", ["builder only", "registers itself"])
def test_the_builder_gives_a_second_opinion(fuzz, builder, loadable, fault, monkeypatch):
    """With either, the plugin refuses everything outside the host."""
    monkeypatch.setenv("FAULT", fault)
    status, codes, report = fuzz(loadable, "v3")
    assert (status, codes) == (1, ["wrongly-refused"]), report["campaigns"][0]["not_exercised"]
    assert report["findings"][0]["message"].startswith("Under TensorRT's builder: ")


def test_without_headers_the_builder_alone_proves_nothing(fuzz, builder, loadable, monkeypatch):
    def no_headers():
        raise MissingHeaders(f"set {HEADERS}")

    monkeypatch.setattr(
        _libraries, "host_folder", no_headers
    )  # this machine may have them anywhere
    _, codes, report = fuzz(loadable, "v3")
    assert HEADERS in report["findings"][codes.index("unseen-calls")]["fix"]


def static_runtime():
    toolkit = Path(pathfinder.find_nvidia_header_directory("cudart")).parent
    return next(toolkit.glob("lib*/libcudart_static.a"))


def test_a_runtime_that_comes_later_is_unproved(fuzz, library, compile_library, monkeypatch):
    monkeypatch.setenv(
        "HELPER", str(compile_library("libhelper.so", "helper.cpp", static_runtime()))
    )
    assert "unseen-calls" in fuzz(library, "safe")[1]


def test_a_library_that_cannot_load_on_the_gpu_is_unproved(
    fuzz, library, gpu_folder, tmp_path, monkeypatch
):
    shutil.copy(gpu_folder / "libcuda.so.1", tmp_path)  # without the runtime
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    status, codes, report = fuzz(library, "safe")
    assert (status, codes) == (3, ["unseen-calls"])
    assert "libscale.so cannot be loaded" in report["findings"][0]["message"]


def test_a_static_cuda_runtime_is_unproved(fuzz, compile_library, monkeypatch):
    library = compile_library("libstatic.so", "plugins.cpp", static_runtime())
    monkeypatch.setenv("FAULT", "unregistered")
    status, codes, report = fuzz(library, "dynamic")
    assert (status, codes) == (3, ["unseen-calls"])
    assert "--cudart shared" in report["findings"][0]["fix"]


def test_a_spec_with_no_call_small_enough_for_a_life_cycle_is_unproved(fuzz, library):
    rows = {"x": {"min": "=70000, =1", "max": "=100000, =64"}}
    known = [{"finding": "wrongly-accepted", "breaks": ["dimension-range"], "message": "Fewer."}]
    status, codes, _ = fuzz(library, "dynamic", input_dim_range=rows, known_faults=known)
    assert (status, codes) == (3, ["not-exercised"])


def test_shipped_contracts_are_chosen_by_what_the_library_has(library):
    [plugin] = _libraries.shipped_contracts(None, library)[:1]
    assert (plugin.name, plugin.version, plugin.spec().vendor) == ("ROIAlign_TRT", "2", "NVIDIA")


def test_a_library_in_a_folder_with_an_odd_name(fuzz, library, tmp_path):
    (folder := tmp_path / "a b: (é)").mkdir()
    assert fuzz(shutil.copy(library, folder), "ext")[:2] == (0, [])


def test_what_cannot_be_fuzzed(fuzz, library, compile_library, tmp_path, monkeypatch):
    def error(path, version="v3"):
        status, _, report = fuzz(path, version)
        assert status == 2
        return report["error"]

    (text := tmp_path / "text.so").write_text("not a library")
    assert "text.so cannot be loaded: file too short" in error(text)
    assert "lacks Scale 9 in namespace ''; it has Scale dynamic" in error(library, "9")
    old = compile_library("absent/libnvinfer.so.8", None)
    built_for_8 = compile_library("libold.so", None, f"-L{old.parent}", "-l:libnvinfer.so.8")
    assert "is built for libnvinfer.so.8" in error(built_for_8)

    (tmp_path / "safe-plugins").mkdir()
    (tmp_path / "safe-plugins").chmod(0o777)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert "others can write to" in error(library)
    monkeypatch.setenv(HEADERS, str(tmp_path))
    assert "has no NvInferRuntime.h" in error(library)


def test_our_safe_library_has_no_finding(run, library):
    """It has nvcc's own launches, and formats that only strides tell apart."""
    if not (ours := DIRECTORY / "libsafe_plugins_safety.so").exists():
        pytest.skip("it was not built")
    status, text, _ = run("fuzz", "MaxPoolPlugin", "--library", ours, "--cases=60", "--format=json")
    report = json.loads(text)
    assert (status, report["findings"]) == (0, [])
    assert report["campaigns"][0]["kernel_runs"] > 50
