"""The audit command, on our libraries and on small ones with planted calls."""

import json
import platform
import shutil
import struct
import subprocess
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from safe_plugins._runtime import library
from safe_plugins.audit._elf import LibraryError
from safe_plugins.audit._job import audit_libraries

ALLOCATES = "void* get() { return __builtin_malloc(8); }"


def compiled(folder, source, *options, name="planted.so", compiler="g++"):
    path = folder / name
    plain = ["-O1", "-fPIC", "-fno-stack-protector", "-U_FORTIFY_SOURCE"]
    kind = [] if {"-c", "-static"} & set(options) else ["-shared"]
    command = [compiler, *plain, *kind, "-xc++", "-", "-xnone", *options, "-o", path]
    subprocess.run(command, input=source, text=True, check=True)
    return path


@pytest.fixture
def audit(run):
    """The exit status, and the messages by their code."""

    def audit(*paths):
        status, out, _ = run("audit", *paths, "--format=json")
        messages = {}
        for finding in json.loads(out)["findings"]:
            messages[finding["code"]] = messages.get(finding["code"], "") + finding["message"]
        return status, messages

    return audit


@pytest.fixture(scope="module")
def allocating(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("audit"), ALLOCATES)


@pytest.mark.verifies("MEM-1")
def test_our_kernel_libraries_are_clean(run):
    status, out, _ = run("audit", "--format=json")
    report = json.loads(out)
    built = [library.DIRECTORY / name for name in (library.CORE, library.CUDA)]
    assert status == 0
    assert report["files"] == [str(path) for path in built if path.exists()]
    assert "memcpy" in [one["name"] for one in report["libraries"][0]["imports"]]


def test_the_text_lists_assumptions_and_limits(run):
    _, out, _ = run("audit")
    assert "statically linked" in out
    assert "allocate at set-up" in out
    if (library.DIRECTORY / library.CUDA).exists():
        assert "nvcc's stubs" in out
        assert "the CUDA runtime" in out


@pytest.mark.verifies("TOOL-6")
@pytest.mark.parametrize(
    ("source", "code", "name"),
    [
        (ALLOCATES, "heap-call", "malloc"),
        ("int* get() { return new int; }", "heap-call", "operator new"),
        ("void fail() { throw 1; }", "exception-call", "__cxa_throw"),
        (
            'extern "C" int cudaStreamSynchronize(void*); void f() { cudaStreamSynchronize(0); }',
            "cuda-sync",
            "cudaStreamSynchronize",
        ),
        ("void fail() { __builtin_abort(); }", "abort-call", "abort"),
        ("int g(); int f() { static int once = g(); return once; }", "lock-call", "__cxa_guard"),
        ('void f(int n) { __builtin_printf("%d", n); }', "io-call", "printf"),
        (
            'extern "C" [[gnu::weak]] void* dlopen(const char*, int); void f() { dlopen(0, 0); }',
            "loader-call",
            "dlopen",
        ),
    ],
)
def test_a_planted_call_is_a_violation(audit, tmp_path, source, code, name):
    status, messages = audit(compiled(tmp_path, source))
    assert status == 1
    assert name in messages[code]


@pytest.mark.verifies("TOOL-6")
def test_a_library_is_not_loaded(audit, tmp_path):
    mark = tmp_path / "ran"
    source = f'extern "C" int creat(const char*, int); int ran = creat("{mark}", 0600);'
    path = compiled(tmp_path, source)
    assert audit(path)[0] == 1
    assert not mark.exists()
    subprocess.run(["/bin/true"], env={"LD_PRELOAD": str(path)}, check=True)
    assert mark.exists()


@pytest.mark.parametrize(
    ("compiler", "options"),
    [
        ("g++", ["-s", "-fvisibility=hidden"]),  # with no export, the hash table counts no symbol
        ("g++", ["-Wl,--hash-style=sysv", "-fno-plt"]),
        ("g++", ["-m32", "-nostdlib"]),
        ("aarch64-linux-gnu-g++", []),
        ("aarch64-linux-gnu-g++", ["-mbig-endian", "-nostdlib"]),
    ],
)
def test_every_kind_of_library_is_read_without_its_sections(audit, tmp_path, compiler, options):
    if not shutil.which(compiler) or ("-m32" in options and platform.machine() != "x86_64"):
        pytest.skip(f"there is no {compiler} for this target")
    path = compiled(tmp_path, ALLOCATES, *options, compiler=compiler)
    data = bytearray(path.read_bytes())
    for layout, offset in (
        [("I", 0x20), ("I", 0x30)] if data[4] == 1 else [("Q", 0x28), ("I", 0x3C)]
    ):
        struct.pack_into(layout, data, offset, 0)  # e_shoff; e_shnum and e_shstrndx
    path.write_bytes(data)
    assert audit(path) == (1, {"heap-call": "Uses the heap: malloc."})


def test_hardening_is_clean_but_is_said_to_abort(audit, tmp_path):
    path = compiled(tmp_path, "int f(int n) { return n; }", "-fstack-protector-all")
    status, messages = audit(path)
    assert (status, list(messages)) == (0, ["hardening-abort"])


@pytest.mark.verifies("CHK-5")
def test_an_unknown_import_is_unproved_until_its_library_is_audited_too(audit, tmp_path):
    helper = compiled(tmp_path, "int help(int n) { return n; }", name="libhelp.so")
    source = "int help(int); int f() { return help(1); }"
    user = compiled(tmp_path, source, f"-L{tmp_path}", "-lhelp")
    status, messages = audit(user)
    assert status == 3
    assert "help(int)" in messages["unknown-import"]
    assert audit(user, helper)[0] == 0
    assert audit(user, helper.rename(tmp_path / "libother.so"))[0] == 3


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        ('extern "C" void _start() {}', ["-static", "-nostdlib", "-s"], "linked statically"),
        ("void* operator new(unsigned long) { static long heap; return &heap; }", [], "allocator"),
        ('extern "C" void* malloc(unsigned long) { return 0; }', ["-fvisibility=hidden"], "malloc"),
        ('[[gnu::section(".nv_fatbin"), gnu::used]] char code[8] = {1};', ["-s"], "CUDA runtime"),
    ],
)
def test_code_that_is_linked_in_is_unproved(audit, tmp_path, source, options, words):
    status, messages = audit(compiled(tmp_path, source, *options))
    assert status == 3
    assert words in messages["hidden-calls"]


def test_thread_local_storage_is_noticed_without_an_import(audit, tmp_path):
    source = "thread_local int count; int next() { return ++count; }"
    descriptors = "-mtls-dialect=" + ("gnu2" if platform.machine() == "x86_64" else "desc")
    assert "thread-local" in audit(compiled(tmp_path, source, descriptors))[1]["hidden-calls"]


def test_names_stay_text_in_every_format(run, tmp_path):
    hostile = b"[bold]</x>&\x1b[2J\n{0}\xff"
    name = "x" * len(hostile)
    path = compiled(tmp_path, f'extern "C" void {name}(); void f() {{ {name}(); }}')
    path.write_bytes(path.read_bytes().replace(name.encode(), hostile))
    reports = {form: run("audit", path, "--format", form) for form in ("text", "sarif", "junit")}
    assert all(status == 3 and "\x1b" not in out for status, out, _ in reports.values())
    assert r"[bold]</x>&\x1b[2J\n{0}" in reports["text"][1]
    assert json.loads(reports["sarif"][1])["runs"][0]["results"][0]["ruleId"] == "unknown-import"
    assert "</x>" in ElementTree.fromstring(reports["junit"][1]).find(".//error").get("message")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"MZ\x90\x00", "not an ELF file"),
        (b"!<arch>\n", "static archive"),
        (b"/* GNU ld script */\nGROUP ( libm.so.6 )", "linker script"),
        (b"\x7fELF\x02\x01", "truncated"),
    ],
)
def test_another_kind_of_file_is_refused(run, tmp_path, content, words):
    (tmp_path / "lib.so").write_bytes(content)
    status, out, err = run("audit", tmp_path / "lib.so")
    assert (status, out) == (2, "")
    assert words in err


def test_what_cannot_be_loaded_is_refused(run, tmp_path, allocating):
    (tmp_path / "half.so").write_bytes(allocating.read_bytes()[:5000])
    subprocess.run(["objcopy", "--only-keep-debug", allocating, tmp_path / "debug"], check=True)
    for path, words in {
        tmp_path: "is a folder",
        tmp_path / "absent.so": "No such file",
        tmp_path / "half.so": "truncated",
        tmp_path / "debug": "debugging information",
        compiled(tmp_path, ALLOCATES, "-c"): "object file",
    }.items():
        status, _, err = run("audit", allocating, path)
        assert status == 2
        assert words in err


@settings(max_examples=25)
@given(st.dictionaries(st.integers(-2500, 1500), st.integers(0, 255), min_size=1, max_size=20))
def test_a_damaged_library_is_read_or_refused(allocating, damage):
    data, path = bytearray(allocating.read_bytes()), allocating.with_name("damaged.so")
    for offset, byte in damage.items():
        data[offset] = byte
    path.write_bytes(data)
    try:
        outcome = str(audit_libraries([path])[0].library.path)
    except LibraryError as error:
        outcome = str(error)
    assert outcome.startswith(str(path))
