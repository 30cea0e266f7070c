"""The two sets of workloads, and when an output counts as right."""

import numpy as np

import kernels
import varied


class Uncompiled:
    """Takes the place of `cuda` for those who want only the workloads' inputs and answers."""

    @staticmethod
    def jit(device):
        return lambda function: function


def cases(cuda, float32, int32):
    """All twenty."""
    return [case for workloads in (kernels, varied) for case in workloads.build(cuda, float32, int32)]


def make(name, threads):
    """The launch of a workload, for about that many threads."""
    return MAKERS[name](threads)


def assert_close(got, expected):
    """Integers must be equal. Floats may differ as sums in another order do."""
    if got.dtype.kind in "iu":
        np.testing.assert_array_equal(got, expected)
    else:
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=2e-5)


def _makers(workloads):
    # `build` keeps its `cuda` in a global, which kernels built before this import still need.
    built_with = getattr(workloads, "cuda", None)
    makers = {case.name: case.make for case in workloads.build(Uncompiled, None, None)}
    workloads.cuda = built_with
    return makers


EVERYDAY, VARIED = _makers(kernels), _makers(varied)
MAKERS = EVERYDAY | VARIED
