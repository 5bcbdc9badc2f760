"""Connects the command to a Dask scheduler."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

lazy import distributed

CONNECT_TIMEOUT_SECONDS = 10


@contextmanager
def connect_to_scheduler(address: str, warn: Callable[[str], object]) -> Iterator[Any]:
    try:
        client_class: Any = distributed.Client
    except ImportError:
        raise ValueError("--scheduler needs Dask: pip install distributed") from None
    if not address.strip():
        raise ValueError("--scheduler needs an address, as in tcp://127.0.0.1:8786")
    for logger_name in ("distributed", "distributed.client", "tornado.application"):  # they log tracebacks
        logging.getLogger(logger_name).setLevel(logging.CRITICAL + 1)
    try:
        client = client_class(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    try:
        if not client.nthreads():
            warn(f"waiting for workers to join {address}")
        yield client
    finally:
        with suppress(TimeoutError):  # the scheduler may have exited
            client.close(timeout=2)
