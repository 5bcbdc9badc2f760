"""Selects the target. LLVM aborts the process on an unsupported one, so the CPU is checked first."""

import os
from collections.abc import Set
from functools import cache
from typing import NamedTuple

from llvmlite import binding

from backtrax.engines.simd.limits import TARGET_VARIABLE
from backtrax.engines.simd.targets.avx2 import Avx2
from backtrax.engines.simd.targets.avx512 import Avx512
from backtrax.engines.simd.targets.base import Target
from backtrax.engines.simd.targets.neon import Neon
from backtrax.engines.simd.targets.portable import Portable

TARGETS = {target.name: target for target in (Avx512(), Avx2(), Neon(), Portable())}  # fastest first


class Cpu(NamedTuple):
    architecture: str
    features: Set[str]

    def find_missing_features(self, target: Target) -> str:
        """Return the requirements of `target` that this CPU does not meet, or an empty string."""
        if target.architectures and self.architecture not in target.architectures:
            return f"an {target.architectures[0]} processor"
        return ", ".join(feature for feature in target.features if feature not in self.features)


@cache
def detect_cpu() -> Cpu:
    features = binding.get_host_cpu_features()  # empty where LLVM cannot detect them
    architecture = binding.get_process_triple().partition("-")[0]
    return Cpu(architecture, {feature for feature, is_present in features.items() if is_present})


def select_target() -> Target:
    return resolve_target(detect_cpu(), os.environ.get(TARGET_VARIABLE, ""))


def resolve_target(cpu: Cpu, requested_name: str) -> Target:
    """Return the named target, or the fastest that `cpu` supports if `requested_name` is empty."""
    supported_names = [name for name, target in TARGETS.items() if not cpu.find_missing_features(target)]
    name = requested_name.strip().lower() or supported_names[0]
    if name not in supported_names:
        cause = f"needs {cpu.find_missing_features(TARGETS[name])}" if name in TARGETS else "is not a target"
        raise ValueError(
            f"{TARGET_VARIABLE}={requested_name} {cause}: this CPU supports {', '.join(supported_names)}"
        )
    return TARGETS[name]
