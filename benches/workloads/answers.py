"""When a workload's output counts as right."""

import numpy as np

import kernels


class Uncompiled:
    """Takes the place of `cuda` for those who want only the workloads' inputs and answers."""

    @staticmethod
    def jit(device):
        return lambda function: function


def make(name, threads):
    """The launch of a workload, for about that many threads."""
    return MAKERS[name](threads)


def assert_close(got, expected):
    """Integers must be equal. Floats may differ as sums in another order do."""
    if got.dtype.kind == "i":
        np.testing.assert_array_equal(got, expected)
    else:
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=2e-5)


# `build` keeps its `cuda` in a global, which kernels built before this import still need.
_built_with = getattr(kernels, "cuda", None)
MAKERS = {case.name: case.make for case in kernels.build(Uncompiled, None, None)}
NAMES = list(MAKERS)
kernels.cuda = _built_with
