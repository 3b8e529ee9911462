"""Print, for each module named in the arguments, the folder that Python would import it from."""

import importlib.util
import os
import sys


def import_root(name: str) -> str:
    """Return the folder that holds a top-level module, without running the module."""
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return ""
    if spec is None:
        return ""
    places = list(spec.submodule_search_locations or []) or [spec.origin or ""]
    return os.path.dirname(os.path.realpath(places[0])) if os.path.isabs(places[0]) else ""


for argument in sys.argv[1:]:
    print(import_root(argument))
