"""Python imports this at start-up, so the adapter also reaches the subprocesses that the suite's tests start."""

import suite_adapter

suite_adapter.install()
