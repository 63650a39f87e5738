"""Every fenced block of the README and the manual is run, in the order of its page.

Commands must end with the status that the page gives, and shown output is compared with the real
one. Specs are linted and C is compiled. Commands that build or install run in a fresh copy of the
repository's files, with a new virtual environment; there, pip builds CUDA for one architecture.

Code in prose and tables is not run: the commands, options, paths and requirements that it names
are only checked to exist, as are the targets of links. No test can show that prose is true.
"""

import sys
from collections import Counter
from dataclasses import replace
from xml.etree import ElementTree

from evidence.outcome import Outcome, Table
from evidence.workshop import Workshop

TITLE = "The manual"


def run(workshop: Workshop) -> Outcome:
    results = workshop.records / "results.xml"
    options = f"--junitxml={results}", f"--basetemp={workshop.scratch / 'pytest'}"
    command = sys.executable, "-m", "pytest", "tests/docs", "--slow", *options
    status = workshop.run(*command, check=False).returncode
    outcome = outcome_of(ElementTree.parse(results).getroot())
    return replace(outcome, passed=outcome.passed and status == 0)


def outcome_of(results: ElementTree.Element) -> Outcome:
    tests = list(results.iter("testcase"))
    failed = [test for test in tests if {"failure", "error"} & {part.tag for part in test}]
    skipped = [
        f"{test.attrib['name'].partition('[')[2].rstrip(']')}: {skip.get('message')}"
        for test in tests
        for skip in test.iter("skipped")
    ]
    pages = Counter(place.partition(":")[0] for place in _recorded(results, "block"))
    stand_ins = list(dict.fromkeys(_recorded(results, "stand-in")))
    tables = [
        Table("Blocks that ran", ("Page", "Blocks"), list(pages.items())),
        Table("Failed tests", ("Test",), [(test.attrib["name"],) for test in failed]),
    ]
    return Outcome(
        passed=bool(pages) and not failed,
        summary=f"{pages.total()} blocks on {len(pages)} pages ran as shown, with stand-ins for"
        f" {len(stand_ins)} commands. {len(failed)} of {len(tests)} tests failed,"
        f" and {len(skipped)} were skipped.",
        figures={
            "blocks": pages.total(),
            "pages": len(pages),
            "stand_ins": len(stand_ins),
            "failed": len(failed),
            "skipped": len(skipped),
        },
        tables=[table for table in tables if table.rows],
        left_out=stand_ins + skipped,
    )


def _recorded(results: ElementTree.Element, name: str) -> list[str]:
    return [of.attrib["value"] for of in results.iterfind(f".//property[@name='{name}']")]
