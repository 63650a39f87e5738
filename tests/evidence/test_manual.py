from xml.etree import ElementTree

import pytest

from evidence.steps.manual import outcome_of

RAN = (
    '<testcase name="t[a.md]"><properties><property name="block" value="a.md:3"/>'
    '<property name="stand-in" value="`make test`: planned"/></properties></testcase>'
)
SKIPPED = '<testcase name="t[a.md+gpu]"><skipped message="no GPU"/></testcase>'


def outcome(tests):
    return outcome_of(ElementTree.fromstring(f"<testsuite>{tests}</testsuite>"))


def test_what_did_not_run_is_listed():
    found = outcome(RAN + SKIPPED)
    assert (found.passed, found.figures["blocks"]) == (True, 1)
    assert found.left_out == ["`make test`: planned", "a.md+gpu: no GPU"]


@pytest.mark.parametrize("ending", ["failure", "error"])
def test_one_bad_test_fails_the_step(ending):
    assert not outcome(f'{RAN}<testcase name="t"><{ending}/></testcase>').passed


def test_a_run_of_no_block_fails():
    assert not outcome(SKIPPED).passed
