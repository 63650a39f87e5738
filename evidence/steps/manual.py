"""Every fenced block of the README and the manual is run, in the order of its page.

Commands must end with the status that the page gives, and shown output is compared with the real
one. Specs are linted and C is compiled. Commands that build or install run in a fresh copy of the
repository's files, with a new virtual environment; there, pip builds CUDA for one architecture.

Code in prose and tables is not run: the commands, options, paths and requirements that it names
are only checked to exist, as are the targets of links. No test can show that prose is true.
"""

from collections import Counter

from evidence.context import StepContext
from evidence.outcome import Outcome, Table
from evidence.pytest_run import PytestRun, failure_tables, run_pytest

TITLE = "The manual"


def run(context: StepContext) -> Outcome:
    basetemp = f"--basetemp={context.scratch / 'pytest'}"
    return judge(run_pytest(context, "tests/docs", "--slow", basetemp))


def judge(tests: PytestRun) -> Outcome:
    failed = tests.count("failed")
    skipped = [
        f"{test.name.partition('[')[2].rstrip(']') or test.name}: {test.reason}"
        for test in tests.results
        if test.outcome == "not run"
    ]
    pages = Counter(place.partition(":")[0] for place in tests.recorded("block"))
    stand_ins = list(dict.fromkeys(tests.recorded("stand-in")))
    return Outcome(
        passed=tests.passed and bool(pages),
        summary=f"{pages.total()} blocks on {len(pages)} pages ran as shown, with stand-ins for"
        f" {len(stand_ins)} commands. {failed} of {len(tests.results)} tests failed,"
        f" and {len(skipped)} were skipped.",
        figures={
            "blocks": pages.total(),
            "pages": len(pages),
            "stand_ins": len(stand_ins),
            "failed": failed,
            "skipped": len(skipped),
        },
        tables=[
            Table("Blocks that ran", ("Page", "Blocks"), list(pages.items())),
            *failure_tables([tests]),
        ],
        left_out=stand_ins + skipped,
    )
