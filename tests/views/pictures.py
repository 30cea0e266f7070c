"""Takes the pictures in docs/magics.md from the tutorial. Run it in the environment that the tests use."""

import io
import sys
import tempfile
from pathlib import Path

import nbformat
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/support"))

from lab import open_lab  # noqa: E402

# Each view of the tutorial, in order.
VIEWS = ["device", "array", "difference", "types", "ptx", None, "kernels", "show", "diff", None, "trace"]
TALLEST = 480

with tempfile.TemporaryDirectory() as folder:
    with open_lab(nbformat.read(ROOT / "notebooks/tutorial.ipynb", 4), Path(folder), 1060, 2000) as lab:
        lab.run_all()
        lab.command("application:toggle-left-area")
        for name, view in zip(VIEWS, lab.page.locator(".wb").all(), strict=True):
            if name:
                picture = Image.open(io.BytesIO(view.screenshot())).convert("RGB")
                picture = picture.crop((0, 0, picture.width, min(picture.height, TALLEST)))
                picture.quantize(128, Image.Quantize.FASTOCTREE).save(ROOT / f"docs/pictures/{name}.png", optimize=True)
