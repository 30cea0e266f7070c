import pytest

from clients import KernelClient


class Session:
    """A real kernel, asked for what its cells show."""

    def __init__(self, client):
        self.run = client.run

    def bundles(self, code):
        response = self.run(code)
        assert response.reply["status"] == "ok", response.traceback
        return response.bundles

    def text(self, code):
        (bundle,) = self.bundles(code)
        return bundle["text/plain"]

    def refusal(self, code):
        reply = self.run(code).reply
        assert reply["ename"] == "UsageError", reply
        return reply["evalue"]


@pytest.fixture(scope="module")
def session():
    with KernelClient() as client:
        session = Session(client)
        session.bundles("import math\nimport numpy as np\nfrom warpbook import cuda, float32, float64")
        session.bundles("x = np.arange(64, dtype=np.float32)\nout = np.zeros_like(x)")
        yield session
