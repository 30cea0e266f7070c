"""The REPL on a pseudo-terminal."""

import nbformat
import pytest

from clients import Terminal

UP, RIGHT, LEFT, BACKSPACE = "\x1b[A", "\x1b[C", "\x1b[D", "\x7f"
CTRL_C, CTRL_D, CTRL_R = "\x03", "\x04", "\x12"
LISTING = "from IPython.core.page import page; page('\\n'.join(f'row {i}.' for i in range(100)))\r"


@pytest.fixture
def terminal():
    with Terminal() as terminal:
        yield terminal


def test_a_session_from_banner_to_ctrl_d(terminal):
    assert "Device: emulator" in terminal.text
    terminal.type("x = 6\rx * 7\r1 / 0\rx\r")
    terminal.prompt(5)
    assert "In [2]: x * 7\nOut[2]: 42\n\nIn [3]" in terminal.text
    assert "ZeroDivisionError" in terminal.text and "Out[4]: 6" in terminal.text
    terminal.type(CTRL_D)
    assert terminal.exit_status() == 0


@pytest.mark.parametrize(("code", "status"), [("exit", 0), ("quit()", 0), ("exit(3)", 3), ("raise SystemExit('x')", 1)])
def test_leaving(terminal, code, status):
    terminal.type(code + "\r")
    assert terminal.exit_status() == status


BLOCK = "def f(x):\n    if x:\n        x += 1\n    else:\n        return 0\n    return x"


def test_a_block_is_indented_once(terminal):
    ways = [
        "def f(x):\rif x:\rx += 1\relse:\rreturn 0\rreturn x\r\r",
        f"def f(x):\rif x:\rx += 1\r{BACKSPACE}else:\rreturn 0\rreturn x\r\r",
        BLOCK.replace("\n", "\r") + "\r\r",
        "\x1b[200~" + BLOCK.replace("\n", "\r\n") + "\x1b[201~\r\r",
    ]
    for number, keys in enumerate(ways, 1):
        terminal.type(keys)
        terminal.prompt(number + 1)
        assert f"In [{number}]:\n{BLOCK}\n" in terminal.text
    assert "Out[5]: (2, 0)" in terminal.run("f(1), f(0)")


def test_a_cell_magic_ends_at_an_empty_line(terminal):
    terminal.type("%%sh\recho $((6 * 7))\r\r")
    terminal.see("\n42\n")


def test_a_recalled_block_is_edited_whole(terminal):
    terminal.run("a = 1\nb = 2\na + b")
    terminal.type(f"{UP}{UP}0\rb += 100\x1b\r")
    terminal.see("Out[2]: 121")


def test_a_paste_keeps_blank_lines_and_tabs_and_drops_control_codes(terminal):
    assert "Out[1]: 'éb'" in terminal.run("def f():\n\tx = 'é\x07\x04b'\n\n\treturn x\nf()")


def test_ctrl_c_drops_the_input_or_ends_the_cell(terminal):
    terminal.type(f"kept = 1\rif never:\r{CTRL_C}")
    terminal.until(lambda: terminal.text.count("In [2]:") == 2)
    terminal.run("import itertools")
    terminal.type("print('g' + 'o'); any(n < 0 for n in itertools.count())\r")
    terminal.see("go")
    terminal.type(CTRL_C)
    terminal.prompt(4)
    assert "KeyboardInterrupt" in terminal.text and "warpbook/" not in terminal.text
    assert "Out[4]: 1" in terminal.run("kept")


def test_input_reads_the_terminal(terminal):
    terminal.type("input('Na' + 'me? ')\r")
    terminal.see("Name?")
    terminal.type("Zoë\r")
    terminal.see("Out[1]: 'Zoë'")


def test_completion(terminal):
    terminal.run("alpha_one = alpha_two = 5")
    terminal.type("'é', alp\t")
    terminal.see("alpha_one  alpha_two")
    terminal.type("t\t.bit_l\t()\r")
    terminal.see("Out[2]: ('é', 3)")


def test_history_lasts_hints_and_is_searched(tmp_path):
    with Terminal(home=tmp_path) as terminal:
        terminal.run("for i in [7]:\n    print(i * 111)")
        terminal.run("divmod(17, 5)")
    with Terminal(home=tmp_path) as terminal:
        terminal.type("divm")
        terminal.see("In [1]: divmod(17, 5)")
        terminal.type(f"{RIGHT}\r")
        terminal.prompt(2)
        terminal.type(f"{CTRL_R}111\r\r\r")
        terminal.see("777")
        assert "Out[1]: (3, 2)" in terminal.text


def test_a_history_file_that_cannot_be_written_is_reported(tmp_path):
    (tmp_path / "warpbook").touch()
    with Terminal(home=tmp_path) as terminal:
        terminal.run("1")
        assert terminal.run("2").count("History will not be kept") == 1


def test_code_is_highlighted(terminal):
    terminal.type("not 'a'")
    terminal.see("not 'a'")
    row = terminal.screen.buffer[terminal.screen.cursor.y]
    assert [row[column].fg for column in (8, 12)] == ["magenta", "green"]


@pytest.mark.parametrize("env", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_no_colour(env):
    with Terminal(env=env) as terminal:
        terminal.type("for i in [1]:\r    i / 0\r\r")
        terminal.see("division by zero")
        assert b"[0m" not in terminal.raw and b"[39m" not in terminal.raw


def test_the_pager(terminal):
    terminal.type(LISTING)
    terminal.see("Space: more")
    assert "row 47." in terminal.text and "row 48." not in terminal.text
    terminal.type(" ")
    terminal.see("96%")
    terminal.type("q")
    terminal.prompt(2)
    assert "row 95." in terminal.text and "row 96." not in terminal.text


def test_typing_at_the_pager_goes_to_the_prompt(terminal):
    terminal.type(LISTING)
    terminal.see("Space: more")
    terminal.type("12 + 1\r")
    terminal.see("row 99.\n\nIn [2]: 12 + 1\nOut[2]: 13")


def test_the_users_own_pager():
    with Terminal(env={"PAGER": "wc -l"}) as terminal:
        terminal.type(LISTING)
        terminal.see("\n100\n")


def test_the_session_is_saved_as_a_notebook(terminal):
    terminal.run("from IPython.display import HTML\nprint('é')\ndisplay(1, display_id='d').update(HTML('<b>'))\n2")
    terminal.run("1 / 0")
    terminal.run("%notebook 'my session'")
    notebook = nbformat.read(terminal.folder / "my session.ipynb", 4)
    nbformat.validate(notebook)
    (text, shown, result), (error,) = (cell.outputs for cell in notebook.cells)
    assert (text.text, shown.data["text/html"], result.data["text/plain"]) == ("é\n", "<b>", "2")
    assert error.ename == "ZeroDivisionError"
    (terminal.folder / "other.ipynb").write_text("precious")
    assert "other.ipynb exists" in terminal.run("%notebook other.ipynb")
    assert (terminal.folder / "other.ipynb").read_text() == "precious"


def test_a_figure_is_drawn_in_the_terminal(terminal):
    terminal.run("import matplotlib.pyplot as plt; plt.imshow([[0, 1], [2, 3]]);")
    assert "▀" in terminal.raw.decode() or "▄" in terminal.raw.decode()
