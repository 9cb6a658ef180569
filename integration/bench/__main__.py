"""Run the benchmarks, and print their rows as a Markdown table."""

import argparse
import importlib
import os
import platform

from integration.bench.measuring import Plan, Row

# Each is a module of this package whose `rows(plan)` yields Rows.
BENCHMARKS = (
    "commands",
    "far_cluster",
    "far_charts",
    "features",
    "launch",
    "scaling",
    "memory",
    "adopt",
)


def main(argv=None):
    parser = argparse.ArgumentParser(prog="python -m integration.bench", description=__doc__)
    parser.add_argument("chosen", nargs="*", metavar="BENCHMARK", help=f"{', '.join(BENCHMARKS)}; by default all")
    parser.add_argument("--scale", type=float, default=1.0, help="a fraction of the full work, such as 0.1")
    parser.add_argument("--rounds", type=int, default=3, help="how many measurements each median is taken from")
    arguments = parser.parse_args(argv)
    if unknown := set(arguments.chosen) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {unknown.pop()!r}; choose from {', '.join(BENCHMARKS)}")
    if not (arguments.scale > 0 and arguments.rounds > 0):
        parser.error("--scale and --rounds must be above zero")

    plan = Plan(arguments.scale, arguments.rounds)
    machine = f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}"
    print(f"{machine}; scale {plan.scale:g}, at least {plan.rounds} rounds.\n\n{Row.HEADER}", flush=True)
    for name in arguments.chosen or BENCHMARKS:
        for row in importlib.import_module(f"integration.bench.{name}").rows(plan):
            print(row, flush=True)


if __name__ == "__main__":
    main()
