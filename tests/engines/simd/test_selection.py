import pytest

from backtrax.engines.simd.targets.selection import Cpu, resolve_target

AVX2 = {"avx2", "popcnt"}
EARLY_AVX512 = AVX2 | {"avx512f", "avx512bw", "avx512vl"}
AVX512 = EARLY_AVX512 | {"avx512vbmi2", "avx512bitalg", "avx512vpopcntdq"}


@pytest.mark.parametrize(
    ("architecture", "features", "expected"),
    [
        ("x86_64", AVX512, "avx512"),
        ("x86_64", EARLY_AVX512, "avx2"),
        ("x86_64", {"popcnt"}, "portable"),
        ("x86_64", set(), "portable"),
        ("aarch64", {"neon"}, "neon"),
        ("arm64", set(), "neon"),
        ("riscv64", set(), "portable"),
    ],
)
def test_default_is_the_fastest_supported_target(architecture, features, expected):
    assert resolve_target(Cpu(architecture, features), "").name == expected


def test_requested_name_is_case_insensitive():
    assert resolve_target(Cpu("x86_64", AVX512), "AVX2").name == "avx2"


@pytest.mark.parametrize(
    ("name", "message"),
    [("avx512", "needs avx512vbmi2"), ("neon", "needs an aarch64 processor"), ("sse", "is not a target")],
)
def test_error_for_an_unsupported_target_lists_the_supported_ones(name, message):
    with pytest.raises(ValueError, match=f"BACKTRAX_TARGET={name} {message}.*supports avx2, portable"):
        resolve_target(Cpu("x86_64", EARLY_AVX512), name)
