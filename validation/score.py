#!/usr/bin/env python3
"""Scores Orrery against measured runs and recorded runs of ASTRA-sim. Fails if a figure passes its threshold."""

import argparse
import json
import os
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

from astra_runs import AstraRun, read_astra_runs
from measured_runs import FILES, HERE, MeasuredRun, SimulationError, read_runs, read_thresholds

SUBJECTS = [*FILES, "astra"]
# Runs that agree in these are layouts of one job.
SAME_JOB = ("workload.model.hidden", "accelerators", "workload.batch.global")

Run = MeasuredRun | AstraRun
Scored = list[tuple[Run, float]]  # each with its signed error, in percent


def error_percent(run: Run, orrery: Path) -> float:
    if isinstance(run, AstraRun):
        return run.error_percent(orrery)
    return run.error_percent(run.simulate(orrery)["step_time_s"])


def mean_error(scored: Scored) -> float:
    return mean(abs(error) for _, error in scored)


def worst_error(scored: Scored) -> float:
    return max(abs(error) for _, error in scored)


def layout_regret(scored: Scored) -> float:
    """How much slower the layout that is predicted fastest ran than the fastest did, on the job where that is most."""
    jobs = defaultdict(list)
    for run, error in scored:
        measured = float(run.cells["measured_s"])
        predicted = measured * (1 + error / 100)
        jobs[tuple(run.cells[key] for key in SAME_JOB)].append((predicted, measured))
    regrets = []
    for layouts in jobs.values():
        _, chosen = min(layouts)
        fastest = min(measured for _, measured in layouts)
        regrets.append(100 * (chosen / fastest - 1))
    return max(regrets)


FIGURES = {"mean error": mean_error, "worst error": worst_error, "layout regret": layout_regret}


def report(name: str, scored: Scored) -> bool:
    """Prints a set's figures, and returns whether it has thresholds and keeps within them."""
    limits = {figure: by_set[name] for figure, by_set in read_thresholds().items() if name in by_set}
    parts = [f"{len(scored)} runs"]
    is_met = bool(limits)
    for figure in dict.fromkeys(["mean error", "worst error", *limits]):
        value = FIGURES[figure](scored)
        limit = limits.get(figure)
        parts.append(f"{figure} {value:.1f}%" + ("" if limit is None else f" (at most {limit:g}%)"))
        if limit is not None and value > limit:
            is_met = False
    verdict = "" if is_met else ": FAILED" if limits else ": FAILED, as it has no threshold"
    print(f"{name}: {', '.join(parts)}{verdict}", flush=True)
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", nargs="*", metavar="SUBJECT", help=f"{', '.join(SUBJECTS)}; by default, all")
    parser.add_argument("--orrery", type=Path, default=os.environ.get("ORRERY", HERE.parent / "build" / "orrery"))
    parser.add_argument("--set", help="score this set alone")
    parser.add_argument("--rows", action="store_true", help="also print each run's error")
    parser.add_argument("--scenario", metavar="RUN", help="print that measured run's scenario, and score nothing")
    args = parser.parse_args()
    runs: list[Run] = []
    for subject in args.subjects or SUBJECTS:
        if subject not in SUBJECTS:
            parser.error(f"there is no subject {subject!r}. Choose from {', '.join(SUBJECTS)}.")
        runs += read_astra_runs() if subject == "astra" else read_runs(subject)

    if args.scenario:
        named = [run for run in runs if isinstance(run, MeasuredRun) and run.name == args.scenario]
        if not named:
            parser.error(f"no measured run is named {args.scenario!r}. --rows lists them.")
        print(json.dumps(named[0].scenario(), indent=2))
        return 0

    runs = [run for run in runs if args.set in (None, run.set)]
    if not runs:
        parser.error(f"no run is in the set {args.set!r}.")
    try:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            errors = list(pool.map(lambda run: error_percent(run, args.orrery), runs))
    except (SimulationError, OSError) as failure:
        sys.exit(str(failure))
    sets: dict[str, Scored] = defaultdict(list)
    for run, error in zip(runs, errors, strict=True):
        sets[run.set].append((run, error))
        if args.rows:
            print(f"{run.name}: {error:+.1f}%")
    verdicts = [report(name, scored) for name, scored in sets.items()]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
