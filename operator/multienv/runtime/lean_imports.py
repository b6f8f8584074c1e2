"""Keeps libraries from doing, as they load, work that a process has no use for. Start-up is bound by CPU."""

import sys
from importlib.util import find_spec, module_from_spec
from typing import Any

# The SDK's web libraries import these if they can: a server that we do not run, and a parser of forms.
_NEVER_USED = ("uvicorn", "python_multipart", "multipart")


def spare_unused_work() -> None:
    """Call before any model of ours or of the MCP SDK is imported."""
    from pydantic import BaseModel, TypeAdapter

    from multienv.api.base import Model

    # The SDK has hundreds of models and adapters, of which a process uses a few dozen. Each is built at its first use.
    BaseModel.model_config["defer_build"] = True
    TypeAdapter._defer_build = True  # type: ignore[assignment]
    # Reading a field's docstring means parsing its class's source, and only the CRDs and the manual need it.
    Model.model_config["use_attribute_docstrings"] = False
    for name in _NEVER_USED:
        sys.modules[name] = None  # type: ignore[assignment]


def defer_packages(*names: str) -> None:
    """Let modules of these packages load without the package's `__init__`, which runs once a name is asked of it."""
    for name in names:
        if name not in sys.modules:
            _defer(name)


def _defer(name: str) -> None:
    spec = find_spec(name)
    assert spec
    package = sys.modules[name] = module_from_spec(spec)

    def load(attribute: str) -> Any:
        assert spec.loader
        del vars(package)["__getattr__"]
        spec.loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, package)
