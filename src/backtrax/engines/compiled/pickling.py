"""Pickles a problem together with its code, for a process that cannot import that code."""

import pickle
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache
from io import BytesIO
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from backtrax.engines.compiled.reachability import CACHE_WRAPPER_TYPE


def pickle_by_value(value: object, module_names: set[str]) -> bytes:
    """Include the functions and classes that `value` needs from the modules `module_names`."""
    names = (module_names & sys.modules.keys()) - cloudpickle.list_registry_pickle_by_value()
    pickler = _Pickler(file := BytesIO())
    with ExitStack() as cleanup:
        for module in [sys.modules[name] for name in names if not name.startswith("backtrax.")]:
            cloudpickle.register_pickle_by_value(module)
            cleanup.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            pickler.dump(value)
        except (pickle.PicklingError, TypeError) as error:
            raise ValueError(f"an executor needs a problem that can be pickled: {error}") from None
    return file.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if type(value) is CACHE_WRAPPER_TYPE:  # which cloudpickle would send by name
            return _create_cached_function, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _create_cached_function(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)
