"""Every workload, entered as cells, gives NumPy's answer in a Jupyter client, in a terminal, and from a pipe."""

import re
import subprocess

import numpy as np
import pytest
import workload_cells

import answers
from clients import KernelClient, Terminal

THREADS = 5000
SET_UP = [*workload_cells.IMPORTS, *workload_cells.definitions().values()]
# Each view, and words that it must show.
VIEWS = {
    "%ptx saxpy": ["saxpy", "ld.global", "st.global"],
    "%types saxpy": ["cuda.grid(1)", "int64", "float32[::1]"],
    "%show np.arange(900, dtype=np.float32).reshape(30, 30)": ["float32", "899"],
    "%show cuda.to_device(np.arange(500))": ["int64", "499"],
    "%device": ["emulator"],
}


def assert_answer(name, folder):
    answers.assert_close(np.load(folder / f"{name}.npy"), answers.make(name, THREADS).expected)


def assert_shows(view, text):
    assert all(word in text for word in VIEWS[view]), text
    assert "Error" not in text


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    with KernelClient() as client:
        for cell in [*SET_UP, workload_cells.launching("saxpy", 256, tmp_path_factory.mktemp("notebook"))]:
            assert client.run(cell).result is None
        yield client


@pytest.mark.parametrize("name", answers.EVERYDAY)
def test_workload_in_a_notebook(notebook, name, tmp_path):
    response = notebook.run(workload_cells.launching(name, THREADS, tmp_path))
    assert response.result is None
    assert response.stderr == ""
    assert_answer(name, tmp_path)


@pytest.mark.parametrize("view", VIEWS)
def test_view_in_a_notebook(notebook, view):
    (bundle,) = notebook.run(view).bundles
    assert_shows(view, bundle["text/plain"])
    assert bundle.keys() & ({"image/png", "image/svg+xml"} if view.startswith("%show") else {"text/html"})


@pytest.fixture(scope="module")
def terminal(tmp_path_factory):
    # Tall enough that no listing needs the pager.
    with Terminal(rows=200, columns=120) as session:
        for cell in [*SET_UP, workload_cells.launching("saxpy", 256, tmp_path_factory.mktemp("terminal"))]:
            assert output_in(session, cell) == ""
        yield session


def output_in(terminal, cell):
    """What a cell shows between its own lines and the next prompt."""
    terminal.type("\x0c")
    terminal.until(lambda: terminal.screen.cursor.y == 0 and terminal.line.startswith("In ["))
    shown = terminal.run(cell).partition(":")[2].rpartition("In [")[0]
    # The terminal may break the cell's lines anywhere.
    echo = re.match(r"\s*" + r"\s*".join(map(re.escape, "".join(cell.split()))), shown)
    assert echo, shown
    return shown[echo.end() :].strip()


@pytest.mark.parametrize("name", answers.EVERYDAY)
def test_workload_in_a_terminal(terminal, name, tmp_path):
    assert output_in(terminal, workload_cells.launching(name, THREADS, tmp_path)) == ""
    assert_answer(name, tmp_path)


@pytest.mark.parametrize("view", VIEWS)
def test_view_in_a_terminal(terminal, view):
    assert_shows(view, output_in(terminal, view))


def test_workloads_and_views_from_a_pipe(warpbook_command, tmp_path):
    cells = SET_UP + [workload_cells.launching(name, THREADS, tmp_path) for name in answers.EVERYDAY]
    cells += [cell for view in VIEWS for cell in ("print('\\0')", view)]
    result = subprocess.run(
        [warpbook_command], input="\n\n".join(cells), capture_output=True, text=True, cwd=tmp_path, timeout=600
    )
    assert (result.returncode, result.stderr) == (0, "")
    for name in answers.EVERYDAY:
        assert_answer(name, tmp_path)
    for view, text in zip(VIEWS, result.stdout.split("\0")[1:], strict=True):
        assert_shows(view, text)
