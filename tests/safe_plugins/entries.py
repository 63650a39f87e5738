"""Every way in which an array reaches the package."""

import numpy as np

import safe_plugins as sp

SHAPE = (2, 3, 4, 4)
VALUES = np.random.default_rng(0).standard_normal(SHAPE, np.float32)
SAME = {"kernel": 1, "stride": 1}  # a pool that returns its input


def identity_plugin():
    fields = {"kernel_shape": (1, 1), "strides": (1, 1), "pads": (0, 0)}
    return sp.load("MaxPoolPlugin", "1", [sp.Tensor("float32", SHAPE)], fields)


def linear(array):
    return sp.Formatted(array, "linear", SHAPE)


def readers(plain):
    """Functions that give back their array's values. `plain` makes the call's other arrays."""
    zeros = np.zeros(SHAPE, np.float32)
    rois = np.float32([[n, 0, 0, 3, 3] for n in range(2)])
    plugin = identity_plugin()

    def enqueued(array):
        plugin.enqueue([array], [y := zeros.copy()])
        return y

    return {
        "first": lambda x: sp.max_pool(x, **SAME),
        "with boxes": lambda x: sp.roi_pool(x, plain(rois), None, output_size=4, spatial_scale=1),
        "formatted": lambda x: sp.max_pool(linear(x), **SAME).data,
        "to_format": lambda x: sp.from_format(sp.to_format(x, "CHW32")),
        "from_format": lambda x: sp.from_format(linear(x)),
        "enqueue": enqueued,
        "enqueue formatted": lambda x: enqueued(linear(x)),
    }


def weight_readers(plain):
    """The same for a vector of 8: with a gamma of zero, a norm gives its beta."""
    x, gamma = np.float32([range(8)]), np.zeros(8, np.float32)

    def loaded(beta):
        fields = {"type_id": 0, "gamma": gamma, "beta": beta}
        inputs = [sp.Tensor("float32", x.shape)] * 2
        plugin = sp.load("CustomSkipLayerNormPluginDynamic", "6", inputs, fields)
        plugin.enqueue([x, x], [y := x.copy()])
        return y[0]

    return {
        "later": lambda beta: sp.skip_layer_norm(plain(x), x, gamma, beta, epsilon=1.0)[0],
        "load": loaded,
    }


def writers(plain):
    """Functions that write VALUES to their array."""
    plugin, x = identity_plugin(), plain(VALUES)
    return {
        "out": lambda out: sp.max_pool(x, **SAME, out=out),
        "formatted out": lambda out: sp.max_pool(linear(x), **SAME, out=linear(out)),
        "enqueue": lambda out: plugin.enqueue([x], [out]),
    }
