#!/usr/bin/env python3
"""Fits the LLM constants in configs/ to published runs, and cross-validates the fit.

The runs are those of validation/measured/llm.csv. Step time is close to linear in each constant (in an efficiency's
inverse), so one simulation per run and constant gives slopes, and all fits use those.
Runs with experts are predicted but never fitted: they are all of one model, so a constant would become that model's.
"""

import argparse
import json
import statistics
import sys
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from measure import ORRERY, ROOT

sys.path.append(str(ROOT / "validation"))
from measured_runs import MeasuredRun, read_runs, read_thresholds

UNITS = {"ps": 1e-12, "ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


@dataclass(frozen=True)
class Constant:
    owner: str  # a software or cluster preset
    key: str
    best: float  # the physical bounds: what is fastest, and what is slowest
    worst: float

    def linear(self, value: float) -> float:
        """To and from the scale on which step time is linear."""
        return 1 / value if self.best > self.worst else value


def stack(owner: str, **more: tuple[float, float]) -> list[Constant]:
    bounds = {"gemm_efficiency": (1, 0.75), "elementwise_efficiency": (1, 0.35), "step_overhead": (0, 0.1), **more}
    return [Constant(owner, f"workload.software.{key}", *bound) for key, bound in bounds.items()]


CONSTANTS = [
    *stack("megatron-2021"),
    *stack("megatron-2022"),
    *stack("megatron-2025", attention_efficiency=(0.9, 0.5)),
    *stack("pytorch-fsdp", attention_intensity=(128, 32)),
    Constant("dgx-a100", "system.device.overlap_slowdown", 0.1, 0.3),
    Constant("dgx-h100", "system.device.overlap_slowdown", 0.1, 0.3),
    Constant("dgx-h100", "system.device.compute_efficiency", 0.8, 0.6),
    Constant("dgx-h100", "system.device.fp8_efficiency", 0.71, 0.5),
]


@dataclass(frozen=True)
class Run:
    group: str
    model: str
    target: float
    has_experts: bool
    error: float  # predicted ÷ measured - 1, with the presets as they are
    values: list[float]  # of each constant, on its linear scale
    slopes: list[float]

    def error_at(self, values: list[float]) -> float:
        return self.error + sum(
            slope * (new - old) for slope, new, old in zip(self.slopes, values, self.values, strict=True)
        )


def setting(scenario: Any, key: str) -> float:
    for part in key.split("."):
        scenario = scenario[part]
    if not isinstance(scenario, str):
        return float(scenario)
    number = scenario.rstrip("pnums ")
    return float(number) * UNITS[scenario[len(number) :].strip()]


def measure_slopes(run: MeasuredRun) -> Run:
    measured = run.seconds
    base = run.simulate(ORRERY)
    values, slopes = [0.0] * len(CONSTANTS), [0.0] * len(CONSTANTS)
    for i, constant in enumerate(CONSTANTS):
        if constant.owner not in (run.preset("software"), run.preset("clusters")):
            continue
        values[i] = constant.linear(setting(base["scenario"], constant.key))
        step = (constant.linear(constant.worst) - constant.linear(constant.best)) / 8
        if constant.key.endswith("step_overhead"):
            slopes[i] = 1 / measured
            continue
        text = f"{constant.linear(values[i] + step):.9f}"
        moved = run.simulate(ORRERY, f"{constant.key}={text}")
        slopes[i] = (moved["step_time_s"] - base["step_time_s"]) / step / measured
    model = f"{run.cells['workload.model.hidden']} x {run.cells['workload.model.ffn_hidden']}"
    error = base["step_time_s"] / measured - 1
    target = read_thresholds()["mean error"][run.set]
    return Run(run.set, model, target, bool(run.cells["workload.model.experts"]), error, values, slopes)


def fit(runs: list[Run]) -> list[float]:
    """Least absolute error, with each set weighted by 1 ÷ its target, by reweighted coordinate descent.

    A weak pull towards the middle of its bounds settles a constant that the runs leave open.
    """
    sizes = Counter(run.group for run in runs)
    bounds = [(constant.linear(constant.best), constant.linear(constant.worst)) for constant in CONSTANTS]
    values = [(low + high) / 2 for low, high in bounds]
    errors = [run.error_at(values) for run in runs]
    touched = [[(r, run.slopes[i]) for r, run in enumerate(runs) if run.slopes[i]] for i in range(len(bounds))]
    for _ in range(300):
        weights = [
            100 / (sizes[run.group] * run.target * max(abs(error), 0.015))
            for run, error in zip(runs, errors, strict=True)
        ]
        for i, (low, high) in enumerate(bounds):
            pull = 0.3 / (high - low) ** 2
            gradient = pull * (values[i] - (low + high) / 2) + sum(weights[r] * errors[r] * s for r, s in touched[i])
            curvature = pull + sum(weights[r] * s * s for r, s in touched[i])
            change = min(high, max(low, values[i] - gradient / curvature)) - values[i]
            values[i] += change
            for r, slope in touched[i]:
                errors[r] += slope * change
    return values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--slopes", type=Path, help="keep the slopes in this file, or take them from it")
    args = parser.parse_args()
    if args.slopes and args.slopes.exists():
        runs = [Run(**run) for run in json.loads(args.slopes.read_text())]
    else:
        runs = [measure_slopes(run) for run in read_runs("llm")]
        if args.slopes:
            args.slopes.write_text(json.dumps([asdict(run) for run in runs]))

    dense = [run for run in runs if not run.has_experts]
    values = fit(dense)
    for constant, value in zip(CONSTANTS, values, strict=True):
        print(f"{constant.owner:14} {constant.key} = {constant.linear(value):.3g}")
    without = {model: fit([run for run in dense if run.model != model]) for model in {run.model for run in runs}}
    errors = defaultdict(list)
    for run in runs:
        errors[run.group].append((run.error, run.error_at(values), run.error_at(without[run.model])))
    print("\n| Set | Presets | This fit | Fitted without the model |\n|---|---|---|---|")
    for group, rows in errors.items():
        means = (f"{100 * statistics.mean(map(abs, column)):.1f}%" for column in zip(*rows, strict=True))
        print(f"| {group} | {' | '.join(means)} |")


if __name__ == "__main__":
    main()
