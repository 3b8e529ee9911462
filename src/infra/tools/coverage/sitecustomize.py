"""Start coverage.py, if it is installed, in each Python process of a test command."""

import atexit
import importlib.machinery
import importlib.util
import os
import sys


def start() -> None:
    """Measure this process, under the name of the test that started it if there is one."""
    from fixdeck_coverage import measure

    test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]
    measuring = measure(by_function=not test)
    if measuring is not None:
        if test:
            measuring.switch_context(test)
        atexit.register(measuring.save)
    if not test:
        plugins = filter(None, [os.environ.get("PYTEST_PLUGINS"), "fixdeck_pytest"])
        os.environ["PYTEST_PLUGINS"] = ",".join(plugins)


def run_the_hidden_one() -> None:
    """Run the `sitecustomize` that this file stands in front of."""
    others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


run_the_hidden_one()
start()
