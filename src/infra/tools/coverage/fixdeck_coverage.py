"""Measure the checkout's files, whatever the project's own coverage settings say."""

from __future__ import annotations

import importlib.util
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from coverage import Coverage


def measure(by_function: bool) -> Coverage | None:
    """Start measuring, unless it is not wanted or coverage.py is not installed."""
    data_file = os.environ.get("FIXDECK_COVERAGE")
    if not data_file or importlib.util.find_spec("coverage") is None:
        return None
    from coverage import Coverage

    # The default core of newer Pythons cannot tell one test from the next.
    os.environ.setdefault("COVERAGE_CORE", "ctrace")
    files = os.path.join(os.environ["FIXDECK_ROOT"], "*")
    measuring = Coverage(data_file, data_suffix=True, config_file=False, include=[files])
    quiet = ["no-data-collected", "already-imported", "trace-changed", "no-ctracer"]
    measuring.set_option("run:disable_warnings", quiet)
    if by_function:
        measuring.set_option("run:dynamic_context", "test_function")
    measuring.start()
    return measuring
