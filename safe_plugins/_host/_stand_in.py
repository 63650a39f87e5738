"""Links the libraries that stand in for NVIDIA's, with every name that a plugin library uses."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from safe_plugins._host._compiling import LIBRARY, STAND_IN, cached, compile_in, tensorrt_headers
from safe_plugins._host._errors import HostError
from safe_plugins._host._imports import CUDA_LIBRARY, TENSORRT_LIBRARY, Imports, cuda_symbols

_DRIVER = "libcuda.so.1"
# Those that plugins open with dlopen, so that no file lists them as needed.
_OPENED = (
    *(_DRIVER, "libcuda.so", "libcudnn.so.8", "libcudnn.so.9"),
    *(f"lib{name}.so.{major}" for name in ("cublas", "cublasLt") for major in (11, 12, 13)),
)
# What a real CUDA runtime asks first. One may come with a library that the plugin opens later.
_OF_A_RUNTIME = {"cuGetProcAddress_v2", "cuGetExportTable"}
_VARIANT = re.compile(r"(_v\d)?(_ptsz|_ptds)?$")  # _pt: for per-thread default streams
# The families of native/cuda/families.cpp. The first that matches a name has it.
_FAMILIES = {
    "waits": r"cu(da)?(Device|Thread|Ctx|Stream|Event)(Synchronize|Query)",
    "records_event": r"cu(da)?EventRecord(WithFlags)?",
    "awaits_event": r"cu(da)?StreamWaitEvent",
    "creates": r"cu(da)?StreamCreate\w*|cu(Module|Library)Load\w*|cu(blas|blasLt|dnn)Create",
    "describes": r"cu(da)?EventCreate\w*|cudnnCreate\w+Descriptor|cublasLt\w+Create",
    "sets_stream": r"cu(blas|dnn)SetStream",
    "gets_stream": r"cu(blas|dnn)GetStream",
    "gets_mode": r"cublasGet(Pointer|Math|Atomics)Mode",
    "succeeds": r"__cuda(RegisterFatBinaryEnd|UnregisterFatBinary)|cuInit|cudaSetDevice"
    r"|cudaDeviceReset|cuCtx(Set|Push)Current|cuDevicePrimaryCtxRelease|cu(Module|Library)Unload"
    r"|cu(da)?((Stream|Event)Destroy|ThreadExchangeStreamCaptureMode|FuncSetCacheConfig)"
    r"|cublas(Lt\w*)?Destroy|cublasSet(\w+Mode|Workspace)|cublasLt\w+SetAttribute"
    r"|cudnn(Destroy\w*|(Set|Derive)\w+Descriptor\w*|SetConvolution\w+)",
    # Their routines, but for those that give the host an answer.
    "works_on_handle": r"cublas([SDHCZ](?!et|asum|dot|nrm2)[a-z]\w*|Gemm\w*)"
    r"|cudnn(?!Get|Find)\w+(Forward\w*|Backward\w*|Tensor)",
    "is_unanswered": r".*",
}


def link_stand_ins(host: Path, imports: Imports, *, gpu: bool) -> tuple[Path, list[str]]:
    """A folder for the loader to search first, and the names of the libraries in it."""
    tensorrt = _tensorrt_names(imports.libraries)
    cuda = [] if gpu else sorted({*_OPENED, *filter(CUDA_LIBRARY.fullmatch, imports.libraries)})
    functions = [] if gpu else sorted(imports.functions | _OF_A_RUNTIME)

    def make(folder: Path) -> None:
        for name in tensorrt:
            (folder / name).symlink_to(Path("..", LIBRARY))
        if cuda:
            _link(folder, host / STAND_IN, functions)
        for name in cuda:
            (folder / name).symlink_to("stand_in.so")

    key = [Path(__file__).read_bytes(), *map(str.encode, (*tensorrt, *cuda, *functions))]
    return cached(host, key, make), [*cuda, *tensorrt]


def _tensorrt_names(needed: Iterable[str]) -> list[str]:
    """IPluginRegistry differs between major versions, so a library needs its own headers."""
    headers = tensorrt_headers()
    text = (headers / "NvInferVersion.h").read_text(errors="replace")
    major = re.findall(r"#define (?:NV_TENSORRT_MAJOR|TRT_MAJOR_\w+) +(\d+)", text)[0]
    names = set(filter(TENSORRT_LIBRARY.fullmatch, needed))
    for name in sorted(names):
        if name.startswith("libnvinfer") and name.partition(".so")[2] not in ("", f".{major}"):
            raise HostError(
                f"the library is built for {name}, and {headers} has version {major} of TensorRT's "
                "headers; set SP_TENSORRT_INCLUDE to those that it was built with"
            )
    return sorted({*names, f"libnvinfer.so.{major}"})


def _link(folder: Path, stand_in: Path, functions: Iterable[str]) -> None:
    _, defined = cuda_symbols(stand_in, "--extern-only")
    lines = [f"int sp_{family}(const char*, void*, void*);" for family in _FAMILIES]
    aliases = []
    for name in sorted(set(functions) - defined):
        base = _VARIANT.sub("", name)
        if base in defined:
            aliases.append(f"-Wl,--defsym,{name}={base}")
            continue
        family = next(one for one, names in _FAMILIES.items() if re.fullmatch(names, base))
        lines.append(f'int {name}(void* a, void* b) {{ return sp_{family}("{base}", a, b); }}')
    (folder / "stubs.c").write_text("\n".join(lines) + "\n")
    sources = stand_in, "-xc", "stubs.c"
    compile_in(folder, "-shared", "-fPIC", *sources, *aliases, "-o", "stand_in.so", "-ldl")
