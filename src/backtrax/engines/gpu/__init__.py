"""Counting on GPUs, with the support tables and tasks of the SIMD kernel.

`device.py` is the interface, which `cuda.py` and `opencl.py` implement. `selection.py` finds the devices,
and `self_test.py` checks one against the CPU. `parallel/gpu_pool.py` schedules work on them.

The CUDA kernel is generated as PTX: `cuda_kernel.py` distributes tasks over warps, `warp_search.py`
searches one task, and `warp.py` holds the primitives. The search step and task setup are those of the CPU.
"""
