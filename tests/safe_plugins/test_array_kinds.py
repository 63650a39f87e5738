"""NumPy arrays that carry more than their bytes give the right result or a refusal."""

import numpy as np
import pytest

import safe_plugins as sp
from tests.safe_plugins.entries import SAME, VALUES, readers, weight_readers, writers
from tests.safe_plugins.test_functions import OnlyDLPack, read_only


class Metres(np.ndarray):
    def __array_ufunc__(self, *arguments, **options):
        return NotImplemented


class Labelled(np.ndarray):
    pass


def masked(values):
    return np.ma.masked_array(values, values == values.max())


def swapped(values):
    return values.astype(values.dtype.newbyteorder())


REFUSED = {
    "mask would be lost": masked,
    "Metres, which defines its own operations": lambda values: values.view(Metres),
}
ACCEPTED = {
    "no mask": np.ma.masked_array,
    "nothing masked": lambda values: np.ma.masked_array(values, False),
    "subclass": lambda values: values.view(Labelled),
}


@pytest.fixture(params=["numpy", pytest.param("torch", marks=pytest.mark.torch)])
def plain(request):
    """Makes the other arrays of a call."""
    return np.array if request.param == "numpy" else pytest.importorskip("torch").tensor


def reading(plain):
    yield from ((name, read, VALUES) for name, read in readers(plain).items())
    yield from ((name, read, VALUES.ravel()[:8]) for name, read in weight_readers(plain).items())


@pytest.mark.parametrize("message", REFUSED)
def test_what_would_be_lost_is_refused_even_after_a_plain_call(plain, message):
    entries = [*reading(plain), *((name, write, VALUES) for name, write in writers(plain).items())]
    for _, enter, values in entries:
        enter(values.copy())
        enter(np.ma.masked_array(values.copy()))
        with pytest.raises(sp.ConsistencyError, match=message):
            enter(REFUSED[message](values.copy()))


@pytest.mark.parametrize("kind", ACCEPTED.values(), ids=ACCEPTED)
def test_a_subclass_that_adds_nothing_is_used(plain, kind):
    for name, read, values in reading(plain):
        assert np.array_equal(read(kind(values)), values), name
    for name, write in writers(plain).items():
        write(out := kind(np.zeros_like(VALUES)))
        assert np.array_equal(out, VALUES), name


def test_the_other_byte_order_is_read_wherever_a_copy_is_allowed(plain):
    for name, read, values in reading(plain):
        read(values)
        if name.startswith("enqueue"):
            with pytest.raises(sp.ConsistencyError, match=r"is byte-swapped.*never copies"):
                read(swapped(values))
        else:
            result = np.asarray(read(swapped(values)))
            assert result.tobytes() == values.tobytes(), name


def test_another_librarys_read_only_array_is_not_written(plain):
    out = read_only(np.zeros_like(VALUES))
    for write in writers(plain).values():
        with pytest.raises(sp.ConsistencyError, match="read-only"):
            write(OnlyDLPack(out))
    assert not out.any()


def test_a_masked_setting_is_refused():
    with pytest.raises(sp.ConsistencyError, match="kernel must be"):
        sp.max_pool(VALUES, **SAME | {"kernel": masked(np.array([1, 2]))})
