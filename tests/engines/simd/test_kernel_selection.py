"""The choice of a kernel, on a simulated clock."""

import pytest

from backtrax.engines.simd.kernel_selection import JOIN, MIN_VOTING_RACES, SEARCH, KernelSelector

SLICE_SECONDS = 0.002


class Simulation:
    def __init__(self):
        self.now, self.started_kernels = 0.0, []
        self.selector = KernelSelector(lambda: self.now)

    def count(self, log_size, search_seconds, join_seconds):
        """Return the kernels that started. Each slice finds one solution, and the last finds the rest."""

        def run_kernel(kernel, seconds):
            self.started_kernels.append(kernel)
            remaining_count = 1_000_000
            while seconds > SLICE_SECONDS:
                self.now, seconds, remaining_count = (
                    self.now + SLICE_SECONDS,
                    seconds - SLICE_SECONDS,
                    remaining_count - 1,
                )
                yield 1
            self.now += seconds
            yield remaining_count

        self.started_kernels = []
        kernels = lambda: run_kernel(SEARCH, search_seconds), lambda: run_kernel(JOIN, join_seconds)
        assert sum(self.selector.count(kernels, lambda: log_size)) == 1_000_000
        return self.started_kernels


def test_tiny_search_never_starts_a_join():
    simulation = Simulation()
    assert all(simulation.count(size, 0.0005, 0.0001) == [SEARCH] for size in range(20))


@pytest.mark.parametrize(("search_seconds", "join_seconds"), [(0.01, 1000), (1000, 0.01)])
def test_race_costs_about_twice_the_faster_kernel(search_seconds, join_seconds):
    simulation = Simulation()
    assert simulation.count(0, search_seconds, join_seconds) == [SEARCH, JOIN]
    assert simulation.now < 0.025


def test_tasks_follow_the_race_of_the_next_larger_task():
    simulation = Simulation()
    assert simulation.count(1, 0.01, 0.02) == [SEARCH, JOIN]
    assert simulation.count(0, 0.01, 0.02) == [SEARCH]
    assert simulation.count(5, 0.04, 0.02) == [SEARCH, JOIN]
    assert simulation.count(2, 0.02, 0.02) == simulation.count(9, 0.08, 0.02) == [JOIN]
    assert simulation.count(1, 0.01, 0.02) == [SEARCH]


def test_larger_tasks_stop_racing_if_the_join_always_loses():
    simulation = Simulation()
    race_count = sum(simulation.count(size, 0.01, 0.02) == [SEARCH, JOIN] for size in range(20))
    assert race_count == MIN_VOTING_RACES


def test_one_disturbed_race_is_outvoted():
    simulation = Simulation()
    for size in range(MIN_VOTING_RACES + 1):
        simulation.now += 10
        assert simulation.count(size, 0.05 if size == 3 else 0.01, 0.02) == [SEARCH, JOIN]
    assert simulation.count(3, 0.01, 0.02) == [SEARCH]


def test_long_job_adapts_to_a_change_and_wastes_little():
    simulation = Simulation()
    for _ in range(1000):
        simulation.count(0, 0.02, 0.01)
    assert simulation.now < 1000 * 0.01 * 1.03
    start_time = simulation.now
    for _ in range(1000):
        simulation.count(0, 0.02, 0.05)
    assert simulation.now - start_time < 1000 * 0.02 * 1.1
