"""`from numba import cuda`, with and without the real Numba."""

import re
from pathlib import Path

import pytest

import warpbook

PROGRAM = """
    import warpbook
    warpbook.alias_numba()
    import numba, numpy as np
    from numba import cuda, float32, njit, void
    from numba.core.errors import TypingError
    from numba.cuda.cudadrv.devicearray import DeviceNDArray
    assert cuda is warpbook.cuda is numba.cuda

    @njit
    def twice(x):
        return x + x

    @cuda.jit(void(float32[:]))
    def k(x):
        spare = cuda.local.array(1, numba.float32)
        spare[0] = twice(x[0])
        x[0] = spare[0]

    x = cuda.to_device(np.array([twice(1.5)], np.float32))
    k[1, 1](x)
    try:
        cuda.jit(lambda: missing)[1, 1]()
    except TypingError:
        print(x[0], isinstance(x, DeviceNDArray), numba.__version__.endswith("+warpbook"))
"""


def test_the_stand_in(script):
    assert script(PROGRAM) == "6.0 True True\n"


@pytest.mark.parametrize("line", ["from numba import stencil", "import numba.typed", "import numba; numba.cfunc"])
def test_what_the_stand_in_lacks_says_how_to_get_it(script, line):
    program = f"""
        import warpbook
        warpbook.alias_numba()
        try:
            {line}
        except (ImportError, AttributeError) as error:
            print(error)
    """
    assert re.search(r"has no numba\.(stencil|typed|cfunc)\. Run `pip install numba`", script(program))


def test_beside_real_numba(script, peer_python, tmp_path):
    (tmp_path / "warpbook").symlink_to(Path(warpbook.__file__).parent)
    assert script(PROGRAM, python=peer_python) == "6.0 True False\n"


def test_importing_warpbook_alone_changes_nothing(script):
    program = """
        import importlib.util, sys, warpbook
        print(importlib.util.find_spec("numba"), "numpy" in sys.modules)
    """
    assert script(program) == "None False\n"
