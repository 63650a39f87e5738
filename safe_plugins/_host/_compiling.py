"""Compiles the host against the user's headers, once, into the user's cache."""

from __future__ import annotations

import fcntl
import functools
import hashlib
import os
import platform
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from safe_plugins._host._errors import HostError

HEADERS = "SP_TENSORRT_INCLUDE"
PROGRAM, LIBRARY, STAND_IN = "host", "libsafe_plugins_host.so", "stand_in.o"

_SOURCES = Path(__file__).with_name("native")
_FLAGS = ("-std=c++17", "-fPIC", "-fvisibility=hidden", "-Wno-deprecated-declarations")


class MissingHeaders(HostError):
    pass


def host_folder() -> Path:
    """It holds PROGRAM, LIBRARY and STAND_IN."""
    return _host_folder(tensorrt_headers(), _cache())


def tensorrt_headers() -> Path:
    if named := os.environ.get(HEADERS):
        if not Path(named, "NvInferRuntime.h").is_file():
            raise HostError(f"{HEADERS} is {named}, which has no NvInferRuntime.h")
        return Path(named).resolve()
    system = f"/usr/include/{platform.machine()}-linux-gnu", "/usr/include", "/usr/local/include"
    for folder in map(Path, system):
        if (folder / "NvInferRuntime.h").is_file():
            return folder
    raise MissingHeaders(f"TensorRT's headers were not found; set {HEADERS} to their folder")


def _cuda_headers() -> Path:
    from cuda import pathfinder

    if found := pathfinder.find_nvidia_header_directory("cudart") or _system_cuda_headers():
        return Path(found)
    raise MissingHeaders("CUDA's headers were not found; set CUDA_HOME to the toolkit's folder")


def _system_cuda_headers() -> str | None:
    folders = "/usr/local/cuda/include", "/usr/include"
    return next((one for one in folders if Path(one, "cuda_runtime_api.h").is_file()), None)


@functools.cache
def _host_folder(tensorrt: Path, cache: Path) -> Path:
    cuda = _cuda_headers()
    # The compiler's own folder must keep its place in the search.
    includes = [f"-isystem{one}" for one in (cuda, tensorrt) if one != Path("/usr/include")]
    inputs = [Path(__file__), *sorted(_SOURCES.rglob("*.?pp")), *sorted(tensorrt.glob("NvInfer*"))]
    contents = [path.read_bytes() for path in (*inputs, cuda / "driver_types.h")]

    def make(folder: Path) -> None:
        flags, main = (*_FLAGS, *includes), _SOURCES / "host/main.cpp"
        compile_in(folder, *flags, "-shared", main, "-o", LIBRARY, f"-Wl,-soname,{LIBRARY}", "-ldl")
        compile_in(folder, LIBRARY, "-o", PROGRAM, "-Wl,-rpath,$ORIGIN")
        parts = [f"-include{path}" for path in sorted(_SOURCES.glob("cuda/*.cpp"))]
        compile_in(folder, *flags, *parts, "-c", "-xc++", os.devnull, "-o", STAND_IN)

    compiler = compile_in(cache, "--version") + platform.machine()
    return cached(cache, [compiler.encode(), *contents], make)


def compile_in(folder: Path, *arguments: str | Path) -> str:
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    try:
        done = subprocess.run(
            [*compiler, *arguments], cwd=folder, capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        raise HostError(f"the host needs a C++ compiler, as c++ or in CXX: {error}") from error
    if done.returncode != 0:
        errors = [line for line in done.stderr.splitlines() if "error" in line][:3]
        raise HostError(
            "the host does not compile; it needs the headers of TensorRT 10 or later:\n"
            + "\n".join(errors)
        )
    return done.stdout


def cached(parent: Path, key: Iterable[bytes], make: Callable[[Path], None]) -> Path:
    """The folder that `make` fills for this key. It appears whole or not at all."""
    digest = hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in key))
    folder = parent / digest.hexdigest()[:24]
    if folder.is_dir():
        return folder
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # workers that start together compile once
        if not folder.is_dir():
            with tempfile.TemporaryDirectory(dir=parent) as scratch:
                (unfinished := Path(scratch, folder.name)).mkdir(0o700)
                make(unfinished)
                unfinished.rename(folder)
    return folder


def _cache() -> Path:
    """What is in it gets run, so nobody else may write there."""
    root = Path(os.environ.get("XDG_CACHE_HOME", ""))
    folder = (root if root.is_absolute() else Path.home() / ".cache") / "safe-plugins"
    remedy = "set XDG_CACHE_HOME to a folder of your own"
    folder = folder.resolve()  # or whoever owns a link on the way could swap it after the check
    if {":", ";"} & set(str(folder)):
        raise HostError(f"the loader cannot search {folder}, for its : or ;. Please {remedy}")
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise HostError(f"the host cannot be cached: {error}; {remedy}") from error
    status = folder.stat()
    if status.st_uid != os.getuid() or status.st_mode & 0o022:
        raise HostError(f"others can write to {folder}; remove it, or {remedy}")
    return folder
