"""The tutorial, run by nbclient and by JupyterLab in a real browser."""

import re

import nbformat
import pytest
from nbclient import NotebookClient
from nbconvert import HTMLExporter
from playwright.sync_api import expect

from lab import open_lab
from warpbook.views._magics import ViewMagics

# What the prose says that the reader will see.
PROMISED = [
    "fix: out[i] = float32(0.3) * (x[i] + x[i + 2]) + float32(0.4) * x[i + 1]",
    "float64       none",
    "stale: `step` was redefined",
    "+ │     folded = ",
    "index 498 is out of bounds",
    "240 of the 256 elements of tile were hit",
    "fix: total = float32(0)",
]

WIDGET = """
import ipywidgets

button, label = ipywidgets.Button(description="Sum"), ipywidgets.Label("waiting")
button.on_click(lambda _: setattr(label, "value", f"{totals.copy_to_host().sum()} pixels"))
ipywidgets.HBox([button, label])
"""

FIGURE = """
import matplotlib.pyplot as plt

plt.plot(sound.copy_to_host());
"""

# The least contrast, as WCAG defines it, between the page and any text in a view. A canvas resolves each colour.
LEAST_CONTRAST = """() => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    const page = getComputedStyle(document.querySelector(".jp-Notebook")).backgroundColor;
    const luminance = (colour, opacity) => {
        for ([canvas.fillStyle, canvas.globalAlpha] of [[page, 1], [colour, opacity]]) canvas.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(level => (level / 255) ** 2.2);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    return Math.min(...[...document.querySelectorAll(".wb span, .wb td, .wb th")].map(element => {
        const style = getComputedStyle(element);
        const ratio = luminance(style.color, Number(style.opacity)) / luminance(page, 1);
        return Math.max(ratio, 1 / ratio);
    }));
}"""


@pytest.fixture
def tutorial(root):
    return nbformat.read(root / "notebooks/tutorial.ipynb", 4)


def test_the_tutorial_shows_what_it_says_and_survives_nbconvert(tutorial, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    assert not any(cell.get("outputs") for cell in tutorial.cells)
    NotebookClient(tutorial, timeout=120).execute()
    outputs = [output for cell in tutorial.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    text = "\n".join(output.get("text") or output.data["text/plain"] for output in outputs)
    for promised in PROMISED:
        assert promised in text
    page, _ = HTMLExporter().from_notebook_node(tutorial)
    assert page.count('<div class="wb ') == sum("data" in output for output in outputs)
    assert page.count('alt="heat map"') == 2


def test_jupyterlab_runs_the_tutorial_with_a_widget_and_a_figure(tutorial, tmp_path):
    tutorial.cells += map(nbformat.v4.new_code_cell, [WIDGET, FIGURE])
    with open_lab(tutorial, tmp_path) as lab:
        lab.run_all()
        page = lab.page
        page.wait_for_selector(".jp-RenderedImage img", state="attached")
        expect(page.locator('[data-mime-type="application/vnd.jupyter.stderr"]')).to_have_count(0)
        assert page.locator(".wb img").evaluate_all("all => all.map(image => image.naturalWidth > 0)") == [True] * 7
        expect(page.locator(".wb mjx-container")).to_have_count(0)

        page.get_by_role("button", name="Sum", exact=True).click()
        page.get_by_text(f"{384 * 512} pixels").wait_for()

        fold = page.locator(".wb details[open]").first.element_handle()
        fold.query_selector("summary").click()
        assert not fold.query_selector("table").is_visible()

        for theme in ("Light", "Dark"):
            lab.theme(theme)
            assert page.evaluate(LEAST_CONTRAST) > 4, theme


def test_the_manual_has_a_section_and_a_picture_for_each_magic(root):
    page = (root / "docs/magics.md").read_text()
    sections = {part.split("\n")[0]: part for part in page.split("\n## ")}
    for name in ViewMagics.magics["line"]:
        assert "](pictures/" in sections[f"%{name}"]
    assert all((root / "docs" / path).exists() for path in re.findall(r"\]\((pictures/.*?)\)", page))
