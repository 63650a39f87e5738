from collections.abc import Hashable

def describe(values: tuple[object, ...], /) -> tuple[Hashable, tuple[int, ...]] | None:
    """A key for the values' layouts, and the address of each array among them.

    The last value is `out`, and may be a tuple. Keys are equal only if the values come in the
    same order, with the same types and shapes. The result is None unless each value is None or an
    aligned, row-major `np.ndarray`, and each array of `out` is writable and overlaps no other.
    """
