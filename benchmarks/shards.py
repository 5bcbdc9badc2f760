"""Measures the CPU time of each shard of N queens. The target is within 10% of their mean."""

import argparse
from time import process_time

import backtrax as bt
from backtrax.parallel.context import SearchContext
from backtrax.parallel.job import Job, Shard
from backtrax.planner import SearchRequest
from backtrax.planner.counting import CountPlanner


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("n", type=int)
    parser.add_argument("shards", type=int)
    options = parser.parse_args()
    request = SearchRequest(bt.Queens(options.n), SearchContext())
    tree = CountPlanner(request).build_plan().trees[0]()
    jobs = [
        Job(tree, request.context.monitor, Shard(shard_index + 1, options.shards))
        for shard_index in range(options.shards)
    ]
    worker, seconds = tree.create_worker(), [0.0] * len(jobs)
    sum(worker.count(jobs[0].tasks[0]))  # compiles
    for round_index in range(50):  # interleaved, so that timing noise affects all shards equally
        for index, job in enumerate(jobs):
            start_time = process_time()
            for task in job.tasks[round_index::50]:
                sum(worker.count(task))
            seconds[index] += process_time() - start_time
    mean = sum(seconds) / len(seconds)
    minimum, maximum = min(seconds) / mean - 1, max(seconds) / mean - 1
    print(f"{len(jobs[0].tasks):,} tasks and {mean:.2f} s a shard: from {minimum:+.1%} to {maximum:+.1%}")


if __name__ == "__main__":
    main()
