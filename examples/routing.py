"""Capacitated vehicle routing: `backtrax solve examples/routing.py:routing 8 2`.

Vehicles leave one depot and serve every customer, in the least total distance. Their routes are joined into
one circuit, which has a copy of the depot for each vehicle.
"""

import math
import random

import backtrax as bt


def generate_instance(customer_count, vehicle_count, seed):
    """Return the distances and demands of the nodes, customers first, and the capacity of a vehicle."""
    rng = random.Random(seed)
    points = [(rng.randrange(100), rng.randrange(100)) for _ in range(customer_count)]
    points += [(50, 50)] * vehicle_count
    demands = [rng.randint(1, 9) for _ in range(customer_count)] + [0] * vehicle_count
    distances = [[round(math.dist(a, b)) for b in points] for a in points]
    return distances, demands, sum(demands) // vehicle_count + max(demands)


def routing(customer_count: int, vehicle_count: int, seed: int = 1):
    distances, demands, capacity = generate_instance(customer_count, vehicle_count, seed)
    nodes, depots = range(len(demands)), range(customer_count, len(demands))
    m = bt.Model()
    successor = m.variables("successor", len(nodes), nodes)
    # The load on arrival at each node. A vehicle returns to the depot empty.
    load = m.variables("load", customer_count, range(capacity + 1)) + [0] * vehicle_count
    m.add(bt.circuit(successor))
    m.add(load[i] == demands[i] + bt.element(load, successor[i]) for i in range(customer_count))
    m.minimize(sum(bt.apply(distances[i], successor[i]) for i in nodes))

    def format_routes(solution):
        lines = []
        for vehicle, depot in enumerate(depots):
            route, node = [], depot
            while (node := solution[successor[node]]) not in depots:
                route.append(node)
            lines.append(f"vehicle {vehicle}: {route}")
        return "\n".join([*lines, f"distance: {solution.objective}"])

    m.show(format_routes)
    return m
