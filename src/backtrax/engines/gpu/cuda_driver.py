"""The parts of the CUDA driver API that the back end uses, with errors as exceptions."""

import weakref
from array import array
from collections.abc import Callable
from typing import Any

from cuda.bindings import driver


class CudaError(Exception):
    pass


def call_driver(name: str, *arguments: object) -> Any:
    """Call a function of the driver API, and return its result, if it has one."""
    status, *results = getattr(driver, name)(*arguments)
    if status != driver.CUresult.CUDA_SUCCESS:
        raise CudaError(f"{name} returned {status.name}")
    return results[0] if results else None


def get_device_attribute(handle: Any, name: str) -> int:
    attribute = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
    return int(call_driver("cuDeviceGetAttribute", attribute, handle))


class Stream:
    def __init__(self) -> None:
        self.handle = call_driver("cuStreamCreate", int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING))
        self._event = call_driver("cuEventCreate", int(driver.CUevent_flags.CU_EVENT_BLOCKING_SYNC))
        _release_on_collection(self, driver.cuStreamDestroy, self.handle)
        _release_on_collection(self, driver.cuEventDestroy, self._event)

    def synchronize(self) -> None:
        """Sleep until all queued operations are complete. `cuStreamSynchronize` would occupy a CPU core."""
        call_driver("cuEventRecord", self._event, self.handle)
        call_driver("cuEventSynchronize", self._event)


class Buffer:
    """Device memory that grows on demand. All operations are ordered on `stream`."""

    def __init__(self, stream: Stream) -> None:
        self._stream, self.address, self._capacity = stream, 0, 0
        self._free: Callable[[], object] = lambda: None

    def reserve(self, size: int, preserved_size: int = 0) -> int:
        """Return the address of at least `size` bytes. The first `preserved_size` keep their contents."""
        if size > self._capacity:
            capacity = max(size, 2 * self._capacity)
            address = int(call_driver("cuMemAlloc", capacity))
            if preserved_size:
                call_driver("cuMemcpyDtoDAsync", address, self.address, preserved_size, self._stream.handle)
            self._stream.synchronize()
            self._free()
            self.address, self._capacity = address, capacity
            self._free = _release_on_collection(self, driver.cuMemFree, address)
        return self.address

    def upload(self, data: bytes) -> int:
        call_driver("cuMemcpyHtoDAsync", self.reserve(len(data)), data, len(data), self._stream.handle)
        return self.address

    def clear(self, size: int) -> int:
        call_driver("cuMemsetD8Async", self.reserve(size), 0, size, self._stream.handle)
        return self.address

    def copy_from(self, source: Buffer, size: int, offset: int) -> None:
        """Copy the first `size` bytes of `source` to `offset`, and keep the bytes before it."""
        destination = self.reserve(offset + size, preserved_size=offset) + offset
        call_driver("cuMemcpyDtoDAsync", destination, source.address, size, self._stream.handle)

    def download_words(self, count: int) -> array[int]:
        words = array("Q", bytes(8 * count))
        self._stream.synchronize()  # the copy would otherwise busy-wait for the kernel
        call_driver("cuMemcpyDtoHAsync", words, self.address, 8 * count, self._stream.handle)
        self._stream.synchronize()
        return words


def _release_on_collection(
    owner: object, release: Callable[[Any], object], resource: Any
) -> Callable[[], object]:
    finalizer = weakref.finalize(owner, release, resource)
    finalizer.atexit = False  # the driver releases everything at exit
    return finalizer
