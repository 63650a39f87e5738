"""NMS against known results, its reference, ONNX, torchvision and plain float64 arithmetic."""

import numpy as np
import pytest

import safe_plugins as sp
from tests.kernels import nms_cases, tester
from tests.kernels.nms_cases import apart, clustered_boxes


def run(device, *arrays, **settings):
    """The first image's boxes, scores and classes, on which the reference and kernels agree."""
    counts, *slots = tester.check(nms_cases.nms(*arrays, **settings), device)
    return [output[0, : counts[0, 0]] for output in slots]


def column(*scores):
    return np.float32(scores).reshape(1, -1, 1)


@pytest.mark.verifies("NMS-1", "NMS-3", "RES-6", "DET-1", "DET-2", "MEM-4")
@pytest.mark.parametrize("group", nms_cases.GROUPS)
def test_kernels_equal_the_reference(group, rng, device):
    for case in group(rng):
        tester.check(case, device)


@pytest.mark.verifies("NMS-2")
def test_ties_go_to_the_lower_anchor_and_then_the_lower_class(device):
    scores = np.float32([[[-0.0, 0.0], [0.0, 1], [1, -0.0]]])
    boxes, _, classes = run(device, apart(3), scores, score_threshold=-1.0)
    order = [*zip(boxes[:, 0] / 2, classes, strict=True)]
    assert order == [(1, 1), (2, 0), (0, 0), (0, 1), (1, 0), (2, 1)]


@pytest.mark.verifies("NMS-1")
def test_a_candidate_counts_however_many_come_before_it(device):
    boxes = np.repeat(apart(2), [20_000, 1], axis=1)
    kept, *_ = run(device, boxes, column(*np.linspace(1, 0.1, 20_001)))
    assert kept.tolist() == apart(2)[0].tolist()


@pytest.mark.verifies("NMS-1")
@pytest.mark.parametrize("inclusive", [False, True])
def test_values_equal_to_a_threshold(device, inclusive):
    def count(boxes, scores, **settings):
        return len(run(device, boxes, scores, inclusive_thresholds=inclusive, **settings)[0])

    three_tenths = np.float32([[[0, 0, 10, 1], [0, 0, 3, 1]]])
    assert count(three_tenths, column(2, 1), iou_threshold=0.3) == 2 - inclusive
    assert count(apart(2), column(1, 0.3), score_threshold=0.3) == 1 + inclusive
    assert count(apart(2), column(2, 1), iou_threshold=0.0) == 2
    logits = column(-np.inf, -1e-45, 0, 1e-45, np.inf)
    for threshold, above, equal in (-1, 5, 0), (0, 4, 1), (0.5, 2, 1), (1, 0, 1), (2, 0, 0):
        kept = count(apart(5), logits, sigmoid=True, score_threshold=float(threshold))
        assert kept == above + inclusive * equal


def test_a_float16_score_meets_the_threshold_unrounded(device):
    scores = np.float16([[[0.1]]])  # 0.09998
    assert not run(device, apart(1), scores, score_threshold=0.1, inclusive_thresholds=True)[0].size


def test_scores_whose_sigmoids_round_alike_keep_their_order(device):
    boxes, scores, _ = run(device, apart(2), column(20, 30), sigmoid=True)
    assert (boxes[:, 0].tolist(), scores.tolist()) == ([2, 0], [1, 1])


def test_flipped_corners_overlap_and_are_returned_as_given(device):
    boxes = np.float32([[[4, 4, 0, 0], [0, 0, 4, 3], [1, 1, 1, 1], [1, 1, 1, 1]]])
    kept, *_ = run(device, boxes, column(4, 3, 2, 1))
    assert kept.tolist() == boxes[0, [0, 2, 3]].tolist()


def test_anchors_are_decoded_as_in_tensorrt(device):
    offsets, anchor = np.float32([[[0.5, -1, np.log(2), 0]]]), np.float32([[[10, 20, 4, 6]]])
    centred, *_ = run(device, offsets, column(1), anchor, box_coding="center_size")
    assert centred.tolist() == [[8, 11, 16, 17]]
    cornered, *_ = run(device, np.float32([[[2, 0, 1, 3]]]), column(1), anchor)
    assert cornered.tolist() == [[4 + 1, 6 + 0, 10 + 2, 20 + 3]]


@pytest.mark.verifies("DET-2")
def test_the_exponential_and_the_sigmoid_are_float64s_rounded(rng, device):
    values = np.float32([*rng.uniform(-110, 85, 1500), *rng.normal(0, 2, 1500), -3e38, 0])
    offsets = np.zeros((len(values), 1, 4), np.float32)
    offsets[:, 0, 2] = values
    anchor, logits = np.float32([[[0, 0, 2, 1]]]), -values.reshape(-1, 1, 1)
    case = nms_cases.nms(
        offsets, logits, anchor, max_detections=1, sigmoid=True, box_coding="center_size"
    )
    _, boxes, scores, _ = tester.check(case, device)
    exponentials = np.exp(values.astype(float))
    assert np.array_equal(boxes[:, 0, 2], np.float32(exponentials))
    assert np.array_equal(scores[:, 0], np.float32(1 / (1 + exponentials)))


@pytest.mark.verifies("NMS-3")
def test_bad_data_is_reported_with_the_result_for_the_rest():
    boxes = apart(3)
    boxes[0, 0, 2] = np.inf
    with pytest.raises(sp.DataFault, match=r"not finite.*a score is NaN") as raised:
        sp.nms(boxes, column(3, np.nan, 1), iou_threshold=0.5, score_threshold=0, max_detections=2)
    assert raised.value.faults == sp.Fault.BOX_NOT_FINITE | sp.Fault.SCORE_NAN
    assert raised.value.out[1].tolist() == [[[4, 0, 5, 1], [0, 0, 0, 0]]]


def float64_overlap(a, b):
    a, b = a.astype(float), b.astype(float)
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(-1)
    return shared / (sum((box[..., 2:] - box[..., :2]).prod(-1) for box in (a, b)) - shared)


@pytest.mark.verifies("NMS-1")
def test_a_decision_departs_from_float64_only_within_2_to_the_minus_20_of_the_threshold(rng):
    """The reference shares the kernels' float32 overlap, so this holds both to the true one."""
    first = np.sort(rng.uniform(0, 1, (20_000, 2, 2)), axis=1).reshape(-1, 4)
    first *= 10 ** rng.uniform(-10, 10, (len(first), 1))
    wanted = 0.5 * (1 + rng.uniform(-1, 1, len(first)) * 2.0 ** rng.integers(-26, -15, len(first)))
    shift = (first[:, 2] - first[:, 0]) * (1 - wanted) / (1 + wanted)
    boxes = np.float32([first, first + shift[:, None] * [1, 0, 1, 0]]).swapaxes(0, 1)
    scores = np.ones((len(boxes), 2, 1), np.float32)
    counts, *_ = sp.nms(boxes, scores, iou_threshold=0.5, score_threshold=0, max_detections=2)
    excess = float64_overlap(boxes[:, 0], boxes[:, 1]) / 0.5 - 1
    departs = (counts[:, 0] == 1) != (excess > 0)
    assert departs.any(), "no overlap came close enough to test anything"
    assert np.abs(excess[departs]).max() < 2.0**-20


@pytest.mark.verifies("RES-3")
def test_onnxs_node_tests(monkeypatch, device):
    """ONNX limits and lists each class by itself, so each class is an image here."""
    from onnx.backend.test.case.node import nonmaxsuppression as module

    def expect(node, inputs, outputs, name):
        boxes, scores, limit, iou_threshold, score_threshold = inputs
        is_centred = any(one.name == "center_point_box" and one.i for one in node.attribute)
        selected = outputs[0]
        for image, label in np.ndindex(scores.shape[:2]):
            _, kept, _ = run(
                device,
                boxes[image, None],
                column(*scores[image, label]),
                max_detections=limit.item(),
                iou_threshold=iou_threshold.item(),
                score_threshold=score_threshold.item(),
                box_coding="center_size" if is_centred else "corners",
            )
            anchors = selected[(selected[:, :2] == (image, label)).all(axis=1), 2]
            assert kept.tolist() == scores[image, label, anchors].tolist(), name
        names.append(name)

    names = []
    monkeypatch.setattr(module, "expect", expect)
    for name in dir(module.NonMaxSuppression):
        if name.startswith("export"):
            getattr(module.NonMaxSuppression, name)()
    assert len(names) >= 9


@pytest.mark.torch
@pytest.mark.verifies("RES-3")
@pytest.mark.parametrize("on_a_grid", [False, True])
@pytest.mark.parametrize("threshold", [0.0, 0.3, 0.45, 0.5, 0.7])
def test_it_equals_torchvisions_batched_nms(rng, threshold, on_a_grid):
    """On a grid, many overlaps equal the threshold."""
    import torch
    from torchvision.ops import batched_nms

    for anchors, classes, agnostic in (
        (40, 3, False),
        (900, 1, False),
        (3000, 5, False),
        (700, 4, True),
    ):
        boxes = clustered_boxes(rng, 1, anchors)
        boxes = np.round(boxes / 4) if on_a_grid else boxes
        scores = rng.permutation(anchors * classes).astype("f4").reshape(1, anchors, classes)
        anchor, label = np.nonzero(scores[0] > anchors / 2)
        theirs = boxes[0, anchor], scores[0, anchor, label], label
        given = *theirs[:2], label * (not agnostic)
        kept = batched_nms(*map(torch.from_numpy, given), float(np.float32(threshold))).numpy()
        counts, *ours = sp.nms(
            boxes,
            scores,
            iou_threshold=threshold,
            score_threshold=anchors / 2,
            max_detections=scores.size,
            class_agnostic=agnostic,
        )
        assert counts.item() == len(kept)
        for output, values in zip(ours, theirs, strict=True):
            assert np.array_equal(output[0, : len(kept)], values[kept])
