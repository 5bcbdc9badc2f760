"""Scheduling and routing beside CP-SAT and Chuffed: one thread each, model building included.

The instances are those of MiniZinc/minizinc-benchmarks at commit 26bcd0a, in the directory `--suite`.
Each tool runs in its own process and reports CPU seconds after its imports and a warm-up.
"""

import argparse
import json
import math
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from itertools import combinations, permutations
from pathlib import Path

JOB_SHOPS = [*(f"la{number:02}" for number in range(1, 21)), "ft10", "abz5", "abz6"]


def read_data(path):
    """Return the text of each parameter in a MiniZinc data file."""
    text = re.sub(r"%.*|array\dd", "", path.read_text(encoding="utf-8"))
    return dict(re.findall(r"(\w+)\s*=\s*([^;]*);", text))


def parse_integers(text):
    return list(map(int, re.findall(r"\d+", text)))


def read_job_shop(suite, name):
    data = read_data(suite / f"jobshop/jobshop_{name}.dzn")
    machines, machine_count = parse_integers(data["job_task_machine"]), int(data["n_machines"])
    return {
        "durations": parse_integers(data["job_task_duration"]),
        "precedences": [(task, task + 1) for task in range(len(machines)) if (task + 1) % machine_count],
        "machines": [
            [task for task, task_machine in enumerate(machines) if task_machine == machine]
            for machine in range(machine_count)
        ],
        "resources": [],
    }


def read_project(suite, name):
    data = read_data(suite / f"rcpsp/data_psplib/j30/J30_{name}.dzn")
    durations, demands = parse_integers(data["d"]), parse_integers(data["rr"])
    successors, task_count = map(parse_integers, re.findall(r"\{(.*?)\}", data["suc"])), len(durations)
    return {
        "durations": durations,
        "precedences": [
            (task, successor - 1)
            for task, task_successors in enumerate(successors)
            for successor in task_successors
        ],
        "machines": [],
        "resources": [
            (demands[index * task_count : (index + 1) * task_count], capacity)
            for index, capacity in enumerate(parse_integers(data["rc"]))
        ],
    }


def generate_tour(seed):
    rng = random.Random(seed)
    points = [(rng.randrange(1000), rng.randrange(1000)) for _ in range(30)]
    return {"distances": [[round(math.dist(a, b)) for b in points] for a in points], "demands": None}


def read_routes(suite, name):
    """The routes are joined into one circuit, through a copy of the depot for each vehicle.

    The backtrax model assigns customers to vehicles, and breaks their symmetry. CP-SAT uses its own
    constraint for multiple routes instead.
    """
    data = read_data(suite / f"cvrp/{name}.vrp.dzn")
    demands, distances = [0, *parse_integers(data["Demand"])], parse_integers(data["Distance"])
    sites = [*range(1, len(demands)), *[0] * int(name.rpartition("k")[2])]
    return {
        "distances": [[distances[a * len(demands) + b] for b in sites] for a in sites],
        "demands": [demands[site] for site in sites],
        "capacity": int(data["Capacity"]),
    }


FAMILIES = {
    "jobshop": lambda suite: {name: read_job_shop(suite, name) for name in JOB_SHOPS},
    "rcpsp": lambda suite: {f"{group}_1": read_project(suite, f"{group}_1") for group in range(1, 49)},
    "tsp": lambda suite: {f"seed {seed}": generate_tour(seed) for seed in range(5)},
    "cvrp": lambda suite: {"P-n16-k8": read_routes(suite, "P-n16-k8")},
}


def list_final_tasks(data):
    return sorted({*range(len(data["durations"]))} - {task for task, _ in data["precedences"]})


def solve_with_backtrax(data, timeout):
    bt = import_module("backtrax")
    model = bt.Model()
    if durations := data.get("durations"):
        tasks = [
            model.interval(f"t{i}", start=range(sum(durations)), duration=duration)
            for i, duration in enumerate(durations)
        ]
        model.add(tasks[a].end <= tasks[b].start for a, b in data["precedences"])
        model.add(bt.no_overlap([tasks[index] for index in machine]) for machine in data["machines"])
        model.add(bt.cumulative(tasks, demands, capacity=capacity) for demands, capacity in data["resources"])
        model.minimize(bt.max(tasks[index].end for index in list_final_tasks(data)))
    else:
        successors = model.variables("successor", len(data["distances"]), range(len(data["distances"])))
        model.add(bt.circuit(successors))
        model.minimize(sum(map(bt.apply, data["distances"], successors)))
        if demands := data["demands"]:
            depots = [node for node, demand in enumerate(demands) if not demand]
            vehicles = model.variables(
                "vehicle", depots[0], depots
            )  # the copy at which a customer's route ends
            departures = vehicles + depots[1:] + depots[:1]
            for vehicle, successor in zip(departures, successors, strict=True):
                model.add(vehicle == bt.element(vehicles + depots, successor))
            for depot in depots:
                load = sum(demands[node] * (vehicle == depot) for node, vehicle in enumerate(vehicles))
                model.add(load <= data["capacity"])
            heaviest_first = sorted(range(depots[0]), key=lambda node: -demands[node])
            model.add(vehicles[node] <= depots[0] + rank for rank, node in enumerate(heaviest_first))
    try:
        return bt.solve(model, threads=1, timeout=timeout).objective
    except bt.Timeout:
        return None


def solve_with_cpsat(data, timeout):
    cp_model = import_module("ortools.sat.python.cp_model")
    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    if durations := data.get("durations"):
        starts, makespan = (
            [model.new_int_var(0, sum(durations), "") for _ in durations],
            model.new_int_var(0, sum(durations), ""),
        )
        tasks = [model.new_fixed_size_interval_var(*pair, "") for pair in zip(starts, durations, strict=True)]
        for a, b in data["precedences"]:
            model.add(starts[a] + durations[a] <= starts[b])
        for machine in data["machines"]:
            model.add_no_overlap(tasks[index] for index in machine)
        for demands, capacity in data["resources"]:
            model.add_cumulative(tasks, demands, capacity)
        model.add_max_equality(
            makespan, [starts[index] + durations[index] for index in list_final_tasks(data)]
        )
        model.minimize(makespan)
    else:
        distances, demands = data["distances"], data["demands"]
        nodes = [demands.index(0), *range(demands.index(0))] if demands else range(len(distances))
        arcs = [(i, j, model.new_bool_var("")) for i, j in permutations(range(len(nodes)), 2)]
        (model.add_multiple_circuit if demands else model.add_circuit)(arcs)
        model.minimize(sum(distances[nodes[i]][nodes[j]] * is_used for i, j, is_used in arcs))
        if demands:
            model.add(sum(is_used for i, _, is_used in arcs if i == 0) <= demands.count(0))
            loads = [model.new_int_var(demands[node], data["capacity"], "") for node in nodes]
            for i, j, is_used in arcs:
                if i and j:
                    model.add(loads[j] >= loads[i] + demands[nodes[j]]).only_enforce_if(is_used)
    solver.parameters.num_workers, solver.parameters.max_time_in_seconds = 1, timeout
    return round(solver.objective_value) if solver.solve(model) == cp_model.OPTIMAL else None


def format_flatzinc(data):
    """The suite's RCPSP model, with its search annotation and its disjunctions between incompatible tasks."""
    durations, horizon = data["durations"], sum(data["durations"])
    starts = "[" + ",".join(f"s{index}" for index in range(len(durations))) + "]"
    variables = [f"var 0..{horizon}: s{index}" for index in range(len(durations))]
    variables.append(f"var 0..{horizon}: makespan :: output_var")
    constraints = [f"int_lin_le([1,-1],[s{a},s{b}],{-durations[a]})" for a, b in data["precedences"]]
    constraints += [f"int_lin_le([1,-1],[s{a},makespan],{-durations[a]})" for a in list_final_tasks(data)]
    constraints += [
        f"chuffed_cumulative({starts},{durations},{row},{limit})" for row, limit in data["resources"]
    ]
    for a, b in combinations(range(len(durations)), 2):
        if any(demands[a] + demands[b] > capacity for demands, capacity in data["resources"]):
            for x, y in (a, b), (b, a):
                variables.append(f"var bool: b{x}_{y}")
                constraints.append(f"int_lin_le_reif([1,-1],[s{x},s{y}],{-durations[x]},b{x}_{y})")
            constraints.append(f"bool_clause([b{a}_{b},b{b}_{a}],[])")
    solve_item = f"solve :: int_search({starts},smallest,indomain_min,complete) minimize makespan"
    return "".join(
        f"{item};\n" for item in [*variables, *(f"constraint {text}" for text in constraints), solve_item]
    )


def measure_chuffed(executable, data, timeout):
    """Return the optimum or None, and the CPU seconds of the whole process."""
    with tempfile.TemporaryDirectory() as directory:
        (path := Path(directory, "model.fzn")).write_text(format_flatzinc(data), encoding="utf-8")
        start_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        output = subprocess.check_output(
            [executable, "-f", "-t", str(round(1000 * timeout)), path], text=True, stderr=subprocess.DEVNULL
        )
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start_seconds
    return int(re.findall(r"makespan = (\d+)", output)[-1]) if "==========" in output else None, seconds


def measure_in_process(tool, instances, timeout):
    if tool == "backtrax":
        import_module("backtrax.engines.cp.native").prepare()
    solve, results = solve_with_backtrax if tool == "backtrax" else solve_with_cpsat, []
    solve({"durations": [1, 2], "precedences": [], "machines": [[0, 1]], "resources": []}, timeout)
    for data in instances:
        start_time = time.process_time()
        results.append((solve(data, timeout), time.process_time() - start_time))
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", choices=list(FAMILIES))
    parser.add_argument("--suite", type=Path, metavar="DIRECTORY")
    parser.add_argument("--peers", type=Path, metavar="PYTHON", help="an interpreter that has ortools")
    parser.add_argument("--chuffed", type=Path, metavar="FZN_CHUFFED", help="it runs on rcpsp only")
    parser.add_argument("--timeout", type=float, default=30)
    parser.add_argument("--tool", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.tool:
        return print(json.dumps(measure_in_process(options.tool, json.load(sys.stdin), options.timeout)))
    if not options.suite:
        parser.error("--suite is required")
    for family in options.families or FAMILIES:
        instances, results = list(FAMILIES[family](options.suite).values()), {}
        for tool, python in {"backtrax": sys.executable, "CP-SAT": options.peers}.items():
            if python:
                command = [python, __file__, "--tool", tool, "--timeout", str(options.timeout)]
                results[tool] = json.loads(
                    subprocess.check_output(command, input=json.dumps(instances), text=True)
                )
        if options.chuffed and family == "rcpsp":
            results["Chuffed"] = [
                measure_chuffed(options.chuffed, data, options.timeout) for data in instances
            ]
        for row in zip(*results.values(), strict=True):
            if len({optimum for optimum, _ in row} - {None}) > 1:
                sys.exit(f"{family}: the optima differ: {row}")
        for tool, rows in results.items():
            proved_count, times = (
                sum(optimum is not None for optimum, _ in rows),
                [seconds for _, seconds in rows],
            )
            mean = math.prod(seconds ** (1 / len(times)) for seconds in times)
            summary = (
                f"{proved_count}/{len(rows)} proved, geometric mean {mean:.4f} s, total {sum(times):.2f} s"
            )
            print(f"{family:<8}{tool:<10}{summary}", flush=True)
    return None


if __name__ == "__main__":
    main()
