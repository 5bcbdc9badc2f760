import random
from itertools import permutations

from backtrax.util.matching import has_complete_matching


def test_result_matches_brute_force():
    rng, results = random.Random(0), set()
    for _ in range(300):
        masks = [rng.getrandbits(6) & rng.getrandbits(6) for _ in range(rng.randint(0, 5))]
        expected = any(
            all(mask >> bit & 1 for mask, bit in zip(masks, bits, strict=True))
            for bits in permutations(range(6), len(masks))
        )
        assert has_complete_matching(masks) == expected, masks
        results.add(expected)
    assert results == {True, False}
