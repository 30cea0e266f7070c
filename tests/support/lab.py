"""JupyterLab in a headless Chromium, serving one notebook from a folder of its own."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
from playwright.sync_api import sync_playwright

# Only a failing test waits this long.
TIMEOUT = 120

SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    # Otherwise cells out of sight are not in the page.
    "notebook-extension/tracker": {"windowingMode": "none"},
}


class Lab:
    def __init__(self, page):
        self.page = page

    def command(self, name, **arguments):
        self.page.evaluate(
            "([name, args]) => jupyterapp.commands.execute(name, args).then(() => {})", [name, arguments]
        )

    def run_all(self):
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
        )
        self.command("notebook:run-all-cells")

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.wait_for_selector(f'body[data-jp-theme-name="JupyterLab {name}"]', state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")


def _address(server, runtime, log):
    deadline = time.monotonic() + TIMEOUT
    while server.poll() is None and time.monotonic() < deadline:
        for path in runtime.glob("jpserver-*.json"):
            if (text := path.read_text()).endswith("}"):
                about = json.loads(text)
                return f"{about['url']}lab/tree/notebook.ipynb?token={about['token']}"
        time.sleep(0.1)
    raise AssertionError(f"JupyterLab did not start:\n{log.read_text()}")


@contextmanager
def open_lab(notebook, folder, width=1100, height=900):
    nbformat.write(notebook, folder / "notebook.ipynb")
    for plugin, values in SETTINGS.items():
        path = folder / "settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    folders = {
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "IPYTHONDIR": "ipython",
    }
    env = os.environ | {name: str(folder / place) for name, place in folders.items()}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"]
    command = [sys.executable, "-m", "jupyterlab", *options, "--LabApp.extension_manager=readonly"]
    with open(folder / "log", "w") as log:
        server = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
    try:
        with sync_playwright() as playwright:
            system = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
            browser = playwright.chromium.launch(executable_path=system)
            page = browser.new_page(viewport={"width": width, "height": height})
            page.set_default_timeout(TIMEOUT * 1000)
            page.goto(_address(server, folder / "runtime", folder / "log"))
            yield Lab(page)
    finally:
        server.terminate()
        server.wait(TIMEOUT)
