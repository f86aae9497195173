#!/usr/bin/env python3
"""Fits the constants of the DLRM software presets to measured runs, and cross-validates them.

Step time is close to linear in each time constant and in the inverse of each efficiency. So the fit takes slopes from
the simulator, solves a bounded least-squares problem on the relative errors, and repeats from there.
"""

import argparse
import statistics
import sys
from dataclasses import dataclass

from measure import ORRERY, ROOT

sys.path.append(str(ROOT / "validation"))
from measured_runs import MeasuredRun, read_runs

Point = dict[str, float]


@dataclass(frozen=True)
class Constant:
    least: float
    most: float
    prior: float  # where the fit stays if the runs say nothing
    scale: float
    unit: str = ""  # an efficiency has none, and is fitted as its inverse


CONSTANTS = {
    "elementwise_efficiency": Constant(1, 8, 1.5, 2),
    "lookup_efficiency": Constant(1, 8, 1.5, 2),
    "id_time": Constant(0, 5, 0, 2, "ns"),
    "conflict_time": Constant(0, 100, 0, 30, "ns"),
    "feature_time": Constant(0, 500, 0, 200, "us"),
    "host_time": Constant(0, 5000, 0, 2000, "us"),
}
FITTED = {
    "pytorch-dlrm": ["lookup_efficiency", "id_time", "host_time"],
    "tensorflow-dlrm": ["elementwise_efficiency", "id_time", "host_time"],
    "merlin": ["lookup_efficiency", "id_time", "conflict_time", "feature_time", "host_time"],
}
PRIOR_WEIGHT = 0.05  # a constant that is one scale from its prior costs as much as one run that is 5% off


# Runs that agree in the first of these have one model, and in the second, one model on one cluster.
INTERACTION = [f"workload.model.interaction.{key}" for key in ("kind", "layers", "rank", "pooling_stride")]
SAME_MODEL = ["workload.model.top_mlp", *INTERACTION]
SAME_SIZE = ["accelerators", "system.host.accelerators", *INTERACTION]


def folds_of(runs: list[MeasuredRun]) -> list[tuple[str, ...]]:
    """A fold is a model, or where the stack ran too few, a model on one cluster."""
    models = [tuple(run.cells[key] for key in SAME_MODEL) for run in runs]
    if len(set(models)) >= 3:
        return models
    return [(run.preset("clusters"), *(run.cells[key] for key in SAME_SIZE)) for run in runs]


def settings(point: Point) -> dict[str, str]:
    return {
        name: f"{value:.3g}{CONSTANTS[name].unit}" if CONSTANTS[name].unit else f"{1 / value:.3f}"
        for name, value in point.items()
    }


def ratio(run: MeasuredRun, point: Point) -> float:
    """Simulated over measured time."""
    assignments = [f"workload.software.{name}={value}" for name, value in settings(point).items()]
    return float(run.simulate(ORRERY, *assignments)["step_time_s"]) / run.seconds


def linearise(run: MeasuredRun, point: Point) -> tuple[float, Point]:
    base = ratio(run, point)
    steps = {name: CONSTANTS[name].scale / 4 for name in point}
    return base, {name: (ratio(run, point | {name: point[name] + step}) - base) / step for name, step in steps.items()}


def solve(lines: list[tuple[float, Point]], start: Point) -> Point:
    """Coordinate descent."""
    point = dict(start)
    errors = [base - 1 for base, _ in lines]
    for _ in range(500):
        for name in point:
            constant = CONSTANTS[name]
            weight = (PRIOR_WEIGHT / constant.scale) ** 2
            slopes = [line[1][name] for line in lines]
            gradient = sum(s * e for s, e in zip(slopes, errors, strict=True)) + weight * (point[name] - constant.prior)
            best = point[name] - gradient / (sum(s * s for s in slopes) + weight)
            change = min(max(best, constant.least), constant.most) - point[name]
            point[name] += change
            errors = [e + s * change for s, e in zip(slopes, errors, strict=True)]
    return point


def fit(stack: str, runs: list[MeasuredRun], rounds: int) -> None:
    point = {name: CONSTANTS[name].prior for name in FITTED[stack]}
    for _ in range(rounds):
        start, lines = point, [linearise(run, point) for run in runs]
        point = solve(lines, start)
    folds = folds_of(runs)
    without = {
        fold: solve([line for line, own in zip(lines, folds, strict=True) if own != fold], start) for fold in set(folds)
    }
    fitted = [ratio(run, point) - 1 for run in runs]
    held_out = [ratio(run, without[fold]) - 1 for run, fold in zip(runs, folds, strict=True)]
    print(f"{stack}: {settings(point)}")
    for run, error, unseen in zip(runs, fitted, held_out, strict=True):
        print(f"  {run.name}: {error:+.1%} fitted, {unseen:+.1%} held out")
    means = [statistics.mean(map(abs, errors)) for errors in (fitted, held_out)]
    print(f"  mean: {means[0]:.1%} fitted, {means[1]:.1%} cross-validated over {len(without)} folds", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stacks", nargs="*", default=list(FITTED))
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    for stack in args.stacks:
        fit(stack, [run for run in read_runs("dlrm") if run.preset("software") == stack], args.rounds)


if __name__ == "__main__":
    main()
