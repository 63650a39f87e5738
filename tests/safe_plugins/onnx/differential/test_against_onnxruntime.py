"""On random graphs, the verdict equals what ONNX Runtime does at every shape of a small profile.

SAFE_PLUGINS_DIFFERENTIAL_GRAPHS sets the count of graphs, and `pytest -s` prints the outcomes.
"""

import os
from collections import Counter
from contextlib import closing

import onnx
import pytest

from safe_plugins.onnx import shapes
from safe_plugins.onnx.shapes.operators import control_flow
from tests.safe_plugins.onnx.differential.builder import MAKERS
from tests.safe_plugins.onnx.differential.comparison import DisagreementError, compare
from tests.safe_plugins.onnx.differential.graphs import random_graph
from tests.safe_plugins.onnx.differential.runtime import Runtime

GRAPHS = int(os.environ.get("SAFE_PLUGINS_DIFFERENTIAL_GRAPHS", "200"))


@pytest.fixture(scope="module")
def runtime():
    pytest.importorskip("onnxruntime")
    with closing(Runtime()) as started:
        yield started


def test_the_graphs_use_every_rule_that_onnxruntime_can_run(runtime):
    nodes = [node for seed in range(len(MAKERS)) for node in random_graph(seed, runtime).nodes]
    used = {name for node in nodes for name in (node.op_type, f"{node.domain}.{node.op_type}")}
    rules = shapes.OPERATORS | control_flow.RULES.keys()
    # ONNX Runtime lacks these. test_tensorrt_layers.py compares them with TensorRT's parser.
    tensorrts_own = {name for name in rules if name.startswith("TRT_")} | {"DistCollective"}
    print(f"\n{len(rules & used)} of {len(rules)} rules")
    assert rules - used == tensorrts_own


def test_verdicts_equal_what_onnxruntime_does(runtime):
    outcomes, disagreements = Counter(), []
    for seed in range(GRAPHS):
        g = random_graph(seed, runtime)
        try:
            outcomes[compare(g, runtime)] += 1
        except DisagreementError as error:
            disagreements.append(f"seed {seed}: {error}\n{onnx.printer.to_text(g.model())}")
    print(f"\n{GRAPHS} graphs, {len(disagreements)} disagreements")
    for outcome, count in outcomes.most_common():
        print(f"{count:6} {outcome.verdict} {outcome.note}")
    assert not disagreements, "\n\n".join(disagreements[:5])
    # The list of deviations and the unproved graphs must not hollow the comparison out.
    assert sum(count for outcome, count in outcomes.items() if outcome.note) < 0.08 * GRAPHS
    for verdict in ("proved", "violated"):
        assert sum(n for outcome, n in outcomes.items() if outcome.verdict == verdict) > GRAPHS / 4
