"""A launch always sees the session as it is now, and compiles only what has changed."""

import gc
import random
import weakref

import numpy as np
import pytest

from warpbook import TypingError, cuda


def kernel(value, name="k"):
    return f"@cuda.jit\ndef {name}(out):\n    out[0] = {value}\n"


def helper(name, value, decorator="@cuda.jit(device=True)"):
    return f"{decorator}\ndef {name}(x):\n    return {value}\n"


def code(cells, name="k"):
    """The compilation that a launch uses now."""
    cells.answer(name)
    return cells[name]._compiled()[-1]


@pytest.mark.parametrize(
    ("before", "value", "after"),
    [
        ("N = 1", "N", "N = 2"),
        ("N = 1", "N", "N = 2.0"),
        ("N = (0, (1,))", "N[1][0]", "N = (0, (2,))"),
        ("N = np.int8(1)", "N", "N = np.int8(2)"),
        ("T = np.array([1])", "T[0]", "T[0] = 2"),
        ("T = np.array([1])", "cuda.const.array_like(T)[0]", "T += 1"),
        ("T = cuda.to_device([1])", "T[0]", "T[0] = 2"),
        ("T = cuda.to_device([1])", "T[0]", "T = cuda.to_device([2])"),
        ("import types; m = types.ModuleType('m'); m.N = 1", "m.N", "m.N = 2"),
        ("class C:\n    class D:\n        N = 1", "C.D.N", "C.D.N = 2"),
        ("import enum; E = enum.IntEnum('E', {'A': 1})", "E.A", "E = enum.IntEnum('E', {'A': 2})"),
        ("f = min", "f(1, 2)", "f = max"),
        ("", "abs(-1)", helper("abs", "2")),
        (helper("abs", "1"), "abs(-2)", "del abs"),
        (helper("f", "g(x)") + helper("g", "x"), "f(1)", helper("g", "x + 1")),
        (helper("f", "x", ""), "f(1)", "f = lambda x: 2 * x"),
        (helper("f", "N") + "N = 1", "f(0)", "N = 2"),
        ("def f(x=1): return x", "f()", "def f(x=2): return x"),
        ("def f(x=1): return x", "f()", "f.__defaults__ = (2,)"),
        ("def f(): return 1", "f()", "f.__code__ = (lambda: 2).__code__"),
        ("make = lambda n: lambda: n\nf = make(1)", "f()", "f = make(2)"),
        ("make = lambda n: lambda: n\nf = make(1)", "f()", "f.__closure__[0].cell_contents = 2"),
        (helper("f", "x", "@cuda.jit('i8(f8)', device=True)"), "f(1.5) * 4 // 3", helper("f", "x")),
    ],
)
def test_a_change_takes_effect_at_the_next_launch(cells, before, value, after):
    cells(before)
    cells(kernel(value))
    assert cells.answer() == 1
    cells(after)
    assert cells.answer() == 2


def test_a_global_may_change_between_launches_in_one_cell(cells):
    cells(kernel("N") + "seen, out = [], np.zeros(1)\nfor N in (1, 2, 1):\n    k[1, 1](out)\n    seen.append(out[0])")
    assert cells["seen"] == [1, 2, 1]


def test_a_kernel_may_name_a_helper_that_comes_later(cells):
    cells(kernel("later(1)"))
    with pytest.raises(TypingError, match="later"):
        cells.answer()
    cells(helper("later", "x + 1"))
    assert cells.answer() == 2
    cells("del later")
    with pytest.raises(TypingError, match="later"):
        cells.answer()


PROGRAM = "N = 1000\nT = np.arange(3)\n" + helper("f", "T[x] + N") + "g = lambda: 1\n" + kernel("f(g())")


@pytest.mark.parametrize(
    "again",
    [
        PROGRAM,
        "# A comment.\n\n" + PROGRAM.replace("T[x] + N", "(T[x] +  # Another.\n  N)"),
        "N = 999 + 1",
        "T = T.copy()",
        helper("f", "T[x] + N"),
        "unrelated = 3",
    ],
)
def test_what_changes_nothing_compiles_nothing(cells, again):
    cells(PROGRAM)
    first = code(cells)
    cells(again)
    assert code(cells).shares_code_with(first)
    assert cells.answer() == 1001


def test_an_edit_recompiles_only_the_kernels_that_reach_it(cells):
    cells(helper("f", "x") + helper("g", "x") + kernel("f(1)", "a") + kernel("g(1)", "b"))
    a, b = code(cells, "a"), code(cells, "b")
    cells(helper("f", "-x"))
    assert (code(cells, "a").shares_code_with(a), code(cells, "b").shares_code_with(b)) == (False, True)


def test_going_back_to_a_value_compiles_nothing(cells):
    cells(kernel("N"))
    first = []
    for value in (8, 16, 32):
        cells(f"N = {value}")
        first.append(code(cells))
    for value, compiled in zip((8, 16, 32), first):
        cells(f"N = {value}")
        assert code(cells).shares_code_with(compiled) and cells.answer() == value


def test_lines_follow_a_definition_that_moved(cells):
    program = "@cuda.jit\ndef k(out):\n    out[1] = 0"
    for blank, number in [(0, 1), (4, 2)]:
        cells("#\n" * blank + program)
        with pytest.raises(IndexError, match=rf"cell {number}>:{3 + blank}:"):
            cells.answer()
            cuda.synchronize()


def test_a_function_made_for_each_launch_is_compiled_once(cells):
    cells("@cuda.jit\ndef k(out, f):\n    out[0] = f(1)\nmake = lambda n: lambda x: x + n")
    out = np.zeros(1)
    for n in (1, 1, 1, 2):
        cells["k"][1, 1](out, cells["make"](n))
        assert out[0] == 1 + n
    assert len(cells["k"]._compiled()) <= 2


def test_dead_versions_give_back_their_device_memory(cells):
    size, context = 4 << 20, cuda.current_context()

    def used():
        gc.collect()
        cells("pass")
        context.deallocations.clear()
        free, total = context.get_memory_info()
        return total - free

    start = used()
    for version in range(6):
        cells(f"T = np.full({size}, {version}, np.int8)\n" + kernel("T[out[0]]"))
        assert cells.answer() == version
        assert size <= used() - start < 2 * size
    cells("del k")
    assert used() - start < size


def test_a_deleted_kernel_lets_go_of_what_it_captured(cells):
    cells("T = cuda.to_device([5])\n" + helper("f", "T[0] if x == 0 else f(x - 1)") + kernel("f(2)"))
    assert cells.answer() == 5
    references = [weakref.ref(cells[name]) for name in "Tfk"]
    cells("del T, f, k")
    gc.collect()
    assert [reference() for reference in references] == [None] * 3


def test_specialisations_past_the_limit_replace_the_oldest(cells):
    cells("@cuda.jit(device=True)\ndef f(name):\n    return 0")
    for number in range(260):
        cells["f"]._compile_for((str(number),))
    assert len(cells["f"].signatures) == 256


def test_a_large_program_follows_its_globals_and_names_a_misspelt_one(cells):
    cells("GAIN = 1\ndef f(x):\n" + f"    # {'long ' * 20}\n" * 250 + "    return x * GAIN\n" + kernel("f(3)"))
    assert cells.answer() == 3
    cells("GAIN = 2")
    assert cells.answer() == 6
    cells("GAINS = GAIN; del GAIN")
    with pytest.raises(TypingError, match="GAINS"):
        cells.answer()


def definition(rng, name):
    """A cell that binds `name`. A function reads the globals, and calls only those after it."""
    if name in "ABT":
        return f"T = np.array([{rng.randrange(3)}, 7])" if name == "T" else f"{name} = {rng.choice([1, 2, 2.0])}"
    later = "fgh"["fgh".find(name) + 1 :]
    argument = "x" if name in "fgh" else "1"
    terms = ["A", "B", "T[0]", "3", argument, *(f"{callee}({argument})" for callee in later * 3)]
    value = f"{rng.choice(terms)} {rng.choice('+-*')} {rng.choice(terms)}"
    if name not in "fgh":
        return kernel(value, name)
    return f"{name} = lambda x: {value}" if rng.random() < 0.2 else helper(name, value, rng.choice(["", "@cuda.jit"]))


@pytest.mark.parametrize("seed", range(8))
def test_random_redefinitions_agree_with_a_fresh_session(new_cells, seed):
    rng, cells = random.Random(seed), new_cells()
    latest = {name: definition(rng, name) for name in "ABTfghpq"}
    earlier = list(latest.items())
    for text in rng.sample(list(latest.values()), len(latest)):
        cells(text)
    for _ in range(40):
        name = rng.choice(list(latest))
        name, latest[name] = rng.choice(earlier) if rng.random() < 0.4 else (name, definition(rng, name))
        earlier.append((name, latest[name]))
        cells("# moved\n" * rng.randrange(3) + latest[name])
        if rng.random() < 0.7:
            fresh, launched = new_cells(), rng.choice("pq")
            fresh("\n".join(latest.values()))
            assert cells.answer(launched) == fresh.answer(launched), latest


def test_an_edit_types_only_the_function_and_its_callers(cells):
    cells("""
        table, GAIN = np.arange(4), 1

        def leaf(v):
            return v + 1

        def above(v):
            return leaf(v) * 10

        def look_up(v):
            scratch = cuda.local.array(2, np.int64)
            scratch[v] = table[3]
            return scratch[v] * GAIN

        def beside(v):
            return look_up(v) * 100

        @cuda.jit
        def k(out):
            out[0] = above(out[0]) + beside(out[0])
    """)
    assert cells.answer() == 310
    for edit, answer, typed in [
        ("def leaf(v): return v + 2", 320, {"k", "above", "leaf"}),
        ("GAIN = 2", 620, {"k", "beside", "look_up"}),
        ("def above(v): return leaf(v) + cuda.local.array(9, np.int8).size", 611, {"k", "above"}),
    ]:
        cells(edit)
        assert (cells.answer(), set(cells["k"]._compiled()[-1].typed())) == (answer, typed)
    with pytest.raises(IndexError, match=r"(?s)index 2 .* of scratch.*in look_up"):
        cells["k"][1, 1](np.array([2]))
