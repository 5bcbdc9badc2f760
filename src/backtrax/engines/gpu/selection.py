"""Finds the devices, and resolves the `device` argument."""

from functools import cache

from backtrax.engines.gpu.device import Device
lazy from backtrax.engines.gpu.cuda import list_cuda_devices
lazy from backtrax.engines.gpu.opencl import list_opencl_devices

ALL_GPUS = "gpu"


@cache
def list_devices() -> list[Device]:
    """Return the CUDA devices and then the OpenCL devices, numbered from 0. Each keeps its loaded kernel."""
    devices: list[Device] = []
    causes = []
    try:
        devices += list_cuda_devices()
        causes.append("CUDA needs an NVIDIA GPU and its driver")
    except ImportError:
        causes.append("CUDA needs a package (pip install cuda-bindings)")
    try:
        devices += list_opencl_devices(len(devices))
        causes.append("OpenCL needs the OpenCL driver from the GPU's vendor")
    except ImportError:
        causes.append("OpenCL needs a package (pip install pyopencl)")
    if not devices:
        raise ValueError(f"no device found: {', and '.join(causes)}")
    return devices


def parse_device_choice(choice: int | str) -> int | None:
    """Return the device number, or None for all GPUs."""
    if isinstance(choice, bool) or not isinstance(choice, int | str):
        raise TypeError(f"device must be 'gpu' or a device number, not {choice!r}")
    text = str(choice).strip().lower()
    if text != ALL_GPUS and not text.isdecimal():
        raise ValueError(f"device must be gpu or a number from `backtrax devices`, not {choice!r}")
    return None if text == ALL_GPUS else int(text)


def select_devices(choice: int | str, engine: str | None = None) -> list[Device]:
    """`gpu` selects each GPU once: through `engine` if that is given, else through CUDA where possible."""
    number, devices = parse_device_choice(choice), list_devices()
    if number is not None:
        if number >= len(devices):
            raise ValueError(f"there is no device {number}: choose {' or '.join(map(str, devices))}")
        if engine not in (None, (device := devices[number]).engine):
            raise ValueError(f"{device} runs the {device.engine} engine, not {engine}")
        return [device]
    gpus = [device for device in devices if device.kind == "gpu" and engine in (None, device.engine)]
    if not gpus:
        subject = f"GPU for the {engine} engine" if engine else "GPU"
        raise ValueError(f"no {subject} found: install its driver, or choose {devices[0]} by its number")
    return [device for device in gpus if not device.is_nvidia or device.engine == gpus[0].engine]
