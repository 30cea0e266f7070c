"""A kernel's source is found wherever the function came from, and travels with it."""

import ast
import importlib.util
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from warpbook import TypingError, cuda
from warpbook.kernel import source

TEMPLATE = "def k(out):\n    out[0] = {}\n"


def answer(kernel):
    out = np.zeros(1, np.int64)
    kernel[1, 1](out)
    return out[0]


def made_by_exec(program):
    exec(program, scope := {})
    return scope["k"]


def imported(path):
    module = importlib.util.module_from_spec(spec := importlib.util.spec_from_file_location(path.stem, path))
    exec(spec.loader.source_to_code(path.read_bytes(), str(path)), vars(module))
    return module


def test_generated_functions_of_one_name_keep_their_own_text():
    functions = [made_by_exec(TEMPLATE.format(number)) for number in range(5)]
    assert [answer(cuda.jit(function)) for function in functions] == list(range(5))


def test_an_entry_that_outlived_its_function_is_not_taken_for_another():
    """As when Ctrl-C lands in the callback that removes it, and a new function gets the old one's address."""
    old, new = (made_by_exec(TEMPLATE.format(number)) for number in (71, 72))
    source.require(old)
    source._found[id(new.__code__)] = source._found[id(old.__code__)]
    assert answer(cuda.jit(new)) == 72


def test_a_rewritten_tree():
    tree, functions = ast.parse(TEMPLATE.format(0)), []
    for number in (1, 2):
        tree.body[0].body[0].value.value = number
        functions.append(made_by_exec(compile(tree, "<tree>", "exec")))
    assert [answer(cuda.jit(function)) for function in functions] == [1, 2]


def test_lambdas_that_share_a_line():
    def kernel_of(function):
        @cuda.jit
        def call(out):
            out[0] = function(10)

        return call

    functions = [lambda x: x + 1, lambda x: x + 2, (lambda y: lambda x: x * y)(3), eval("lambda x: -x")]
    assert [answer(kernel_of(function)) for function in functions] == [11, 12, 30, -10]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").replace("    ", "\t").encode(),
        lambda text: b"# coding: latin-1\n" + text.encode("latin-1"),
        lambda text: b"\x0c\n" + text.encode(),
    ],
    ids=["bom", "windows", "latin-1", "form feed"],
)
def test_a_module_as_people_save_it(tmp_path, saved):
    (path := tmp_path / "saved.py").write_bytes(saved("µ = 4\ndef k(out):\n    é = µ\n    out[0] = é\n"))
    assert answer(cuda.jit(imported(path).k)) == 4


def test_an_edited_file_never_lends_its_text_to_the_old_function(tmp_path):
    (path := tmp_path / "edited.py").write_text(TEMPLATE.format(111))
    early, late = cuda.jit(imported(path).k), imported(path).k
    path.write_text(TEMPLATE.format(22))
    assert answer(cuda.jit(imported(path).k)) == 22
    assert answer(early) == 111
    with pytest.raises(TypingError, match="has changed since it was imported"):
        cuda.jit(late)


def test_a_program_on_the_command_line():
    program = (
        f"from warpbook import cuda\n@cuda.jit\n{TEMPLATE.format(6)}d = cuda.to_device([0])\nk[1, 1](d)\nprint(d[0])"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "6\n"


def test_a_kernel_travels_with_its_helpers_and_globals(cells):
    cells("""
        TABLE = np.arange(5) * 10
        @cuda.jit("int64(int64)", device=True)
        def factorial(n):
            return 1 if n < 2 else n * factorial(n - 1)
    """)
    cells("""
        plain = lambda n: TABLE[n]
        @cuda.jit("(int64[::1],)")
        def k(out):
            out[0] = factorial(4) + plain(3)
    """)
    assert answer(pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(cells["k"]))))) == 54
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(answer, cells["k"]).result() == 54
