"""The stack analysis on small programs. `make evidence` runs it on the library itself."""

import platform

import pytest

from evidence.context import StepContext
from evidence.probes import Reading, build_probe, measure
from evidence.stack.call_graph import UnboundedError, analyse
from evidence.stack.object_files import FLAGS, Name, read_object_file
from evidence.steps.stack import BUDGET, TASK, Target, judge
from safe_plugins._runtime import library

PRELUDE = 'extern "C" void use(void*);\n#define ENTRY extern "C" [[gnu::noipa]]\n'
HOST = Target(platform.machine())


@pytest.fixture
def context(tmp_path):
    return StepContext(tmp_path, tmp_path)


@pytest.fixture
def analysed(context):
    def analysed(*sources):
        objects = []
        for index, text in enumerate(sources):
            source, path = (context.scratch / f"{index}.cpp{end}" for end in ("", ".o"))
            source.write_text(PRELUDE + text)
            context.run("g++", "-O2", "-fno-stack-protector", *FLAGS, "-c", source, "-o", path)
            objects.append(read_object_file(context, path, "objdump"))
        return analyse(objects, {"use"})

    return analysed


def with_frame(name, size, body="", parameters=""):
    return f"void {name}({parameters}) {{ char bytes[{size}]; use(bytes); {body}; use(0); }}\n"


@pytest.mark.verifies("MEM-3")
def test_the_library_stays_within_its_budget_on_a_painted_stack(context):
    probe = build_probe(context, "stack", library.DIRECTORY, "g++")
    readings = measure(context, probe, str(2 * BUDGET)).readings
    assert max(reading.most for reading in readings.values()) <= BUDGET
    assert 256 < readings[TASK].most < readings["sp_enqueue"].most


def test_the_deepest_chain_is_followed_across_files(analysed):
    helper = "[[gnu::noipa]] static "
    first = helper + with_frame("local", 100) + "void deep();\nENTRY "
    first += with_frame("entry", 1000, "local(); deep()")
    second = helper + with_frame("local", 4000) + with_frame("deep", 2000, "local()")
    bound = analysed(first, second).bounds[Name("entry")]
    assert 7000 <= bound.bytes < 7200
    assert bound.extras == {"use"}


def test_a_parallel_for_may_run_any_task_on_the_calling_thread(analysed):
    source = """
        struct Pool { void (*run)(void (*)(void*, int)); };
        ENTRY void entry(Pool* parallel_for) {
          parallel_for->run([](void*, int) { char bytes[3000]; use(bytes); });
        }
    """
    analysis = analysed(source)
    assert len(analysis.tasks) == 1
    assert analysis.bounds[Name("entry")].bytes > 3000
    assert "the parallel-for" in analysis.bounds[Name("entry")].extras


def test_bytes_skipped_for_alignment_count(analysed):
    analysis = analysed("ENTRY void entry() { alignas(1024) char bytes[1024]; use(bytes); }")
    assert analysis.bounds[Name("entry")].bytes >= 2048 - 16


@pytest.mark.verifies("MEM-3")
@pytest.mark.parametrize(
    ("sources", "reason"),
    [
        ([with_frame("f", 8, "if (n) f(n - 1)", "int n")], "recursion"),
        (
            ["void g();" + with_frame("f", 8, "g()"), "void f();" + with_frame("g", 8, "f()")],
            "recursion",
        ),
        (["void f(int n) { use(__builtin_alloca(n)); }"], "variable frame"),
        (["void f(int n) { char bytes[n]; use(bytes); }"], "variable frame"),
        (["void f(void (*g)()) { g(); }"], "unknown pointer"),
        (["static void g(float) { use(0); } auto pointer = g;"], "address of g"),
        (["void elsewhere(); void f() { elsewhere(); }"], "frame is unknown"),
    ],
)
def test_what_has_no_bound_is_refused(analysed, sources, reason):
    with pytest.raises(UnboundedError, match=reason):
        analysed(*sources)


def test_a_bound_must_lie_between_its_reading_and_the_budget(analysed):
    analysis = analysed("ENTRY " + with_frame("small", 1000) + "ENTRY " + with_frame("big", BUDGET))

    def passes(name, **readings):
        readings = {key: Reading(1, most, most) for key, most in readings.items()}
        return judge(HOST, analysis, [name], readings).passed

    assert passes("small", small=1000)
    assert not passes("small", small=2000)
    assert not passes("small")
    assert not passes("big", big=1000)
