#!/usr/bin/env python3
"""Times the sweep of bench/sweep.py beside Calculon, which gives each layout's time by a formula."""

import argparse
import importlib
import itertools
import json
import logging
import statistics
import sys
import time
from pathlib import Path
from typing import Any

from measure import measure
from sweep import LAYOUTS, command

ACCELERATORS = 1024
BATCH = 1536
RECOMPUTE = {"none": "none", "selective": "attn_only", "full": "full"}


def execution(tensor: int, pipeline: int, chunks: int, micro: int, recompute: str, sequence: bool) -> dict[str, Any]:
    """A layout in Calculon's keys, with the choices of `software/megatron-2022`."""
    switched_off = ["optimizer_sharding", "seq_par_ag_redo", "data_par_overlap"]
    switched_off += ["weight_offload", "activations_offload", "optimizer_offload"]
    return dict.fromkeys(switched_off, False) | {
        "num_procs": ACCELERATORS,
        "tensor_par": tensor,
        "pipeline_par": pipeline,
        "data_par": ACCELERATORS // tensor // pipeline,
        "tensor_par_net": 0,
        "pipeline_par_net": 1,
        "data_par_net": 1,
        "batch_size": BATCH,
        "microbatch_size": micro,
        "datatype": "float16",
        "fused_activation": True,
        "attention_type": "multihead",
        "activation_recompute": RECOMPUTE[recompute],
        "pipeline_interleaving": chunks,
        "tensor_par_comm_type": "rs_ag" if sequence else "ar",
        "tensor_par_overlap": "none",
        "training": True,
    }


def time_calculon(checkout: Path) -> float:
    """CPU seconds for all the layouts, without its start-up. A layout that it refuses counts as done."""
    calculon = importlib.import_module("calculon")
    model = calculon.Llm.Application(json.loads((checkout / "models/gpt3-175B.json").read_text()))
    machine = json.loads((checkout / "systems/a100_80g.json").read_text())
    axes: list[Any] = list(LAYOUTS.values())
    start = time.process_time()
    for layout in itertools.product(*axes):
        system = calculon.System(machine)
        try:
            run = calculon.Llm(model, logging.getLogger("calculon"))
            run.compile(system, calculon.Llm.Execution.from_json(execution(*layout)))
            run.run(system)
        except calculon.Llm.Error:
            continue  # it does not fit in memory, which is found after the time is worked out
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="of calculon-ai/calculon; it needs numpy, pandas and psutil")
    parser.add_argument("--rounds", type=int, default=5, help="the two take turns, and medians are shown")
    args = parser.parse_args()
    sys.path.insert(0, str(args.checkout))

    ours, theirs = [], []
    for _ in range(args.rounds):
        sweep = measure(command(LAYOUTS, threads=1), runs=1)
        layouts = len(sweep.output.splitlines()) - 1
        ours.append(layouts / sweep.cpu_seconds)
        theirs.append(layouts / time_calculon(args.checkout))
    our_rate, their_rate = statistics.median(ours), statistics.median(theirs)
    print("| Layouts | Orrery | Calculon | Ratio |\n|---|---|---|---|")
    print(f"| {layouts} | {our_rate:.0f} a second | {their_rate:.0f} a second | {our_rate / their_rate:.1f}× |")


if __name__ == "__main__":
    main()
