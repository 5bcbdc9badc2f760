"""The interface of a GPU back end."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from backtrax.engines.bitset_task import BitsetTask
from backtrax.model.tables import SupportTables


class DeviceRunner(Protocol):
    """One command queue and its device memory, for use by one thread."""

    def count(self, tasks: Sequence[BitsetTask], should_stop: Callable[[], bool] = bool) -> list[int | None]:
        """Return each task's weighted count, or None if it was unfinished when `should_stop` returned true.

        `should_stop` is called between launches. `tasks` must come from `Device.prepare_task`.
        """


class Device(ABC):
    engine: str
    name: str
    driver_name: str
    kind: str
    """gpu, cpu or other."""

    is_nvidia: bool
    compute_units: int
    memory_bytes: int

    def __init__(self, number: int) -> None:
        self.number, self.passed_self_test, self.lock = number, False, threading.RLock()

    def __str__(self) -> str:
        return f"device {self.number} ({self.name})"

    @abstractmethod
    def get_batch_limits(self) -> tuple[int, int]:
        """Return the number of tasks that keeps the device busy, and the most that is worth one batch."""

    @abstractmethod
    def prepare_task(self, tables: SupportTables, task: BitsetTask) -> list[BitsetTask] | None:
        """Partition `task` into tasks that a runner accepts, or return None if it must branch first."""

    @abstractmethod
    def create_runner(self, tables: SupportTables, is_self_test: bool = False) -> DeviceRunner:
        """With `is_self_test`, a small batch must run the same search code as a large one."""

    @abstractmethod
    def translate_errors(self) -> AbstractContextManager[None]:
        """Convert driver errors to a one-line `ValueError`."""

    def build_error(self, cause: object) -> ValueError:
        first_line = str(cause).partition("\n")[0]
        return ValueError(f"{self} failed: {first_line}. Update its driver, or count without it")
