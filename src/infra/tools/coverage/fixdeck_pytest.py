"""A pytest plugin that measures each test under its own name, or runs only some tests."""

from __future__ import annotations

import os
from pathlib import Path

import pytest
from fixdeck_coverage import measure

measuring = measure(by_function=False)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Switch pytest-cov off, since only the last to start measuring sees anything."""
    if measuring is not None:
        early_config.known_args_namespace.no_cov = True


def pytest_configure() -> None:
    """Keep this plugin from the programs that tests start, which may not find it."""
    plugins = os.environ.pop("PYTEST_PLUGINS", "").split(",")
    others = [name for name in plugins if name and name != __name__]
    if others:
        os.environ["PYTEST_PLUGINS"] = ",".join(others)


def pytest_collectstart(collector: pytest.Collector) -> None:
    """Put what a module runs on import under its name, in case it cannot be collected."""
    if measuring is not None:
        measuring.switch_context(collector.nodeid)


def key(name: str) -> str:
    """Spell a test's name as `test_key` in fixdeck does."""
    if name.endswith(".py"):
        name = name[: -len(".py")]
    return name.replace(".py::", ".").replace("::", ".").replace("/", ".")


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Keep the tests, and the modules of tests, that fixdeck has listed."""
    listed = os.environ.get("FIXDECK_TESTS")
    if listed:
        wanted = set(Path(listed).read_text(encoding="utf-8").splitlines())
        items[:] = [
            item for item in items if {key(item.nodeid), key(item.nodeid.split("::")[0])} & wanted
        ]


def pytest_runtest_logstart(nodeid: str) -> None:
    """Begin a test, its fixtures included."""
    if measuring is not None:
        measuring.switch_context(nodeid)


def pytest_unconfigure() -> None:
    """Write down what was measured."""
    if measuring is not None:
        measuring.stop()
        measuring.save()
