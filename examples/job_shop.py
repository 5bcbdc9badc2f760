"""Job shop scheduling: `backtrax solve examples/job_shop.py:job_shop 6 5`.

Each job visits every machine in its own order, and a machine runs one job at a time.
"""

import random
from itertools import pairwise

import backtrax as bt


def generate_jobs(job_count, machine_count, seed):
    """Return each job as a list of (machine, duration)."""
    rng = random.Random(seed)
    orders = [rng.sample(range(machine_count), machine_count) for _ in range(job_count)]
    return [[(machine, rng.randint(1, 20)) for machine in order] for order in orders]


def job_shop(job_count: int, machine_count: int, seed: int = 1):
    jobs = generate_jobs(job_count, machine_count, seed)
    horizon = sum(duration for job in jobs for _, duration in job)
    m = bt.Model()
    machines, job_ends = [[] for _ in range(machine_count)], []
    for j, job in enumerate(jobs):
        tasks = []
        for machine, duration in job:
            tasks.append(m.interval(f"job{j}_machine{machine}", start=range(horizon), duration=duration))
            machines[machine].append(tasks[-1])
        m.add(earlier.end <= later.start for earlier, later in pairwise(tasks))
        job_ends.append(tasks[-1].end)
    m.add(bt.no_overlap(tasks) for tasks in machines)
    m.minimize(bt.max(job_ends))

    def format_schedule(solution):
        lines = []
        for machine, tasks in enumerate(machines):
            spans = sorted((solution[task.start], solution[task.end], j) for j, task in enumerate(tasks))
            lines.append(f"machine {machine}: " + ", ".join(f"job {j} {a}-{b}" for a, b, j in spans))
        return "\n".join([*lines, f"makespan: {solution.objective}"])

    m.show(format_schedule)
    return m
