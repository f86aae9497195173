#!/usr/bin/env python3
"""Times each kind of work at one size and at ten times that size, on one thread. Name cases to run only those."""

import argparse
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import ORRERY, Measurement, measure

Scenario = dict[str, Any]


def llm(model: str, accelerators: int, batch: int, layout: Scenario, **more: Any) -> Scenario:
    return {
        "include": ["clusters/dgx-h100", "software/megatron-2025", f"models/{model}"],
        "accelerators": accelerators,
        "workload": {"batch": {"global": batch}, "parallel": layout, **more.pop("workload", {})},
        **more,
    }


def llama(accelerators: int, **more: Any) -> Scenario:
    """Each pipeline has 16 micro-batches, however many there are."""
    layout = {"tensor": 8, "pipeline": 16, "virtual_stages": 4}
    return llm("llama3-405b", accelerators, accelerators // 8, layout, **more)


def faulty_llama(accelerators: int) -> Scenario:
    straggler = {"ranks": [4097], "slowdown": 1.5}
    fault = {"tier": "scale_out", "accelerator": 77_777, "capacity": 0.5}
    return llama(accelerators, system={"stragglers": [straggler]}, network={"faults": [fault]})


def accumulation(micro_batches: int) -> Scenario:
    return llm("llama3-405b", 256, 2 * micro_batches, {"tensor": 8, "pipeline": 16})


def shuffled() -> Scenario:
    thin = {"tiers": [{"name": "scale_out", "oversubscription": 4}]}
    return {"system": {"placement": {"shuffle": "domains"}}, "network": thin}


def skewed(accelerators: int, micro_batches: int, pipeline: int, expert: int, **more: Any) -> Scenario:
    batch = accelerators // pipeline * micro_batches
    workload = {"precision": "fp8", "routing": {"skew": 0.1}}
    return llm("deepseek-v3", accelerators, batch, {"pipeline": pipeline, "expert": expert}, workload=workload, **more)


def listed_tree(accelerators: int, op: str) -> Scenario:
    """Leaves of 32 accelerators under 32 spines, given link by link."""
    ends: list[tuple[int | str, str]] = [(host, f"leaf{host // 32}") for host in range(accelerators)]
    ends += [(f"leaf{leaf}", f"spine{spine}") for leaf in range(accelerators // 32) for spine in range(32)]
    links = [{"from": near, "to": far, "bandwidth": "400Gb/s", "latency": "1us"} for near, far in ends]
    return {
        "include": ["devices/h100", "nccl/hopper"],
        "accelerators": accelerators,
        "network": {"tiers": [{"kind": "graph", "links": links}]},
        "workload": {"kind": "collective", "op": op, "size": "1GiB"},
    }


def many_jobs(count: int) -> Scenario:
    exchange = {"kind": "collective", "op": "all_to_all", "size": "64MiB"}
    jobs = [
        {"name": f"j{job}", "accelerators": 64, "start": f"{37 * job}us", "steps": 4, "workload": exchange}
        for job in range(count)
    ]
    return {"include": ["clusters/dgx-h100"], "workload": {"kind": "jobs", "jobs": jobs}, **shuffled()}


@dataclass(frozen=True)
class Case:
    scenario: Callable[[int], Scenario]
    size: int
    unit: str


CASES = {
    "regular": Case(llama, 131_072, "ranks"),
    "faulty": Case(faulty_llama, 131_072, "ranks"),
    "accumulation": Case(accumulation, 2048, "micro-batches"),
    "ecmp": Case(lambda ranks: llama(ranks, network={"routing": "ecmp"}), 2048, "ranks"),
    "jitter": Case(lambda ranks: llama(ranks, system={"jitter": 0.02}), 1024, "ranks"),
    "skew": Case(lambda micro_batches: skewed(2048, micro_batches, 16, 64), 120, "micro-batches"),
    "skew-ranks": Case(lambda ranks: skewed(ranks, 32, 16, 64), 2048, "ranks"),
    "skew-shuffled": Case(lambda ranks: skewed(ranks, 16, 8, 32, **shuffled()), 512, "ranks"),
    "graph-all-to-all": Case(lambda ranks: listed_tree(ranks, "all_to_all"), 1024, "ranks"),
    "graph-all-reduce": Case(lambda ranks: listed_tree(ranks, "all_reduce"), 8192, "ranks"),
    "jobs": Case(many_jobs, 500, "jobs"),
}


def time_run(program: Path, scenario: Scenario, runs: int) -> Measurement:
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        json.dump(scenario, file)
        file.flush()
        return measure([program, "run", file.name], runs=runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--runs", type=int, default=3, help="the median of so many is shown")
    parser.add_argument("--beside", type=Path, help="another build, to time on the smaller size")
    args = parser.parse_args()

    print("| Case | Size | CPU time | Memory | Time at 10× | Memory at 10× | The other build |")
    print("|---|---|---|---|---|---|---|")
    for name in args.cases or CASES:
        case = CASES[name]
        small = time_run(ORRERY, case.scenario(case.size), args.runs)
        large = time_run(ORRERY, case.scenario(10 * case.size), args.runs)
        other = f"{time_run(args.beside, case.scenario(case.size), 1).cpu_seconds:.2f} s" if args.beside else ""
        growth = large.cpu_seconds / max(small.cpu_seconds, 0.01)  # GNU time counts hundredths
        print(
            f"| {name} | {case.size:,} {case.unit} | {small.cpu_seconds:.2f} s | {small.mebibytes:.0f} MiB "
            f"| {growth:.1f}× | {large.mebibytes / small.mebibytes:.1f}× | {other} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
