"""Counts queens on a GPU, side by side with ygch/n_queens v4 if its executable is given.

Times are of whole processes. The target is 2x the peer on the same GPU, and the goal is 4x.
"""

import argparse
import json
import re
import subprocess
import sys
import time

BACKTRAX = [sys.executable, "-m", "backtrax"]
PUBLISHED_COUNTS = {  # OEIS A000170
    14: 365_596,
    15: 2_279_184,
    16: 14_772_512,
    17: 95_815_104,
    18: 666_090_624,
    19: 4_968_057_848,
    20: 39_029_188_884,
    21: 314_666_222_712,
    22: 2_691_008_701_644,
    23: 24_233_937_684_440,
}


def time_process(*arguments: object) -> tuple[float, str]:
    start_time = time.perf_counter()
    output = subprocess.run(list(map(str, arguments)), check=True, stdout=subprocess.PIPE, text=True).stdout
    return time.perf_counter() - start_time, output


def verify_count(count: int, n: int) -> None:
    if count != PUBLISHED_COUNTS[n]:
        raise SystemExit(f"{n} queens: expected {PUBLISHED_COUNTS[n]}, got {count}")


def compare_with_peer(n: int, device: str, peer: str | None) -> str:
    seconds, output = time_process(*BACKTRAX, "count", "queens", n, "--device", device, "--fresh", "--json")
    result = json.loads(output)
    verify_count(result["count"], n)
    line = f"{n} queens on {result['target']} ({result['engine']}): {seconds:.2f} s"
    if peer is None:
        return line
    preset_queens = 6 if n <= 21 else 7  # as the peer's README recommends
    peer_seconds, output = time_process(peer, n, preset_queens)
    verify_count(int(re.findall(r"queens result (\d+)", output)[-1]), n)
    return f"{line}, peer {peer_seconds:.2f} s: {peer_seconds / seconds:.2f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="gpu")
    parser.add_argument(
        "--sizes", type=int, nargs="+", default=[20, 21, 22], choices=PUBLISHED_COUNTS, metavar="N"
    )
    parser.add_argument("--peer", help="the path of n_queens, compiled for this GPU")
    options = parser.parse_args()
    time_process(*BACKTRAX, "count", "queens", 8, "--device", options.device)  # fills the kernel caches
    for n in options.sizes:
        print(compare_with_peer(n, options.device, options.peer), flush=True)


if __name__ == "__main__":
    main()
