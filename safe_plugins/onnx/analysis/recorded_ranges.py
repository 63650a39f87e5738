"""The ranges that `rewrite` records in a model. Its meaning is kept only inside them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from checkers import Code, Finding, Place
from safe_plugins.onnx.ir.graph import Model
from safe_plugins.onnx.ir.profile import Profile, Shapes, parse_shapes


def metadata_keys(index: int) -> tuple[str, str]:
    """Those of one profile's minimum and maximum."""
    suffix = f".{index}" if index else ""
    return f"safe_plugins.minShapes{suffix}", f"safe_plugins.maxShapes{suffix}"


def beyond_recorded_ranges(model: Model, profile: Profile) -> Iterator[Finding]:
    metadata = {entry.key: entry.value for entry in model.proto.metadata_props}
    pairs = map(metadata_keys, itertools.count())
    recorded = list(itertools.takewhile(lambda keys: metadata.keys() >= set(keys), pairs))
    smallest, _, largest = profile.corners
    for keys in recorded:
        low, high = (parse_shapes(key, [metadata[key]]) for key in keys)
        if _is_at_most(low, smallest) and _is_at_most(largest, high):
            return
    if recorded:
        yield Finding(
            Code.UNPROVED,
            "The model was rewritten for other shapes, and may differ from its original at these.",
            "the profile lies inside a range that the model records",
            {key: metadata[key] for keys in recorded for key in keys},
            "Use the original model.",
            Place(file=str(model.path)),
        )


def _is_at_most(first: Shapes, second: Shapes) -> bool:
    pairs = (zip(first[name], second[name], strict=False) for name in first.keys() & second.keys())
    return all(low <= high for low, high in itertools.chain(*pairs))
