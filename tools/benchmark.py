"""Time this package beside each baseline, and print the ratios. Run it on an idle machine.

Each side runs in a process of its own, so that its peak memory is its own.
"""

import argparse
import platform
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
import torch
from benchmark_cases import everyday, loaders, networks
from benchmark_cases.timing import Case, Timing

from mmpose_diffusion.networks.precision import choose_device, resolve_precision

GROUPS: dict[str, Callable[[torch.device], list[Case]]] = {
    "mixste": networks.mixste_cases,
    "training": networks.training_cases,
    "thesis": networks.thesis_cases,
    "lifter": everyday.lifter_cases,
    "jobs": everyday.job_cases,
    "loaders": loaders.loader_cases,
}
_MOST_ROUNDS, _LAST_ROUND_STARTS_BY_SECONDS = 4, 150


def _with_memory(side: Callable[[], Timing]) -> tuple[Timing, float]:
    timing = side()
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return timing, peak / (2**30 if sys.platform == "darwin" else 2**20)


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def measure(case: Case) -> dict[str, tuple[Timing, float]]:
    """Each side's best. Sides that are compared take turns, so that a machine's slow spell does not fall on one."""
    rounds, start = [], time.monotonic()
    for _ in range(_MOST_ROUNDS if case.compared else 1):
        rounds.append({name: in_new_process(_with_memory, side) for name, side in case.sides.items()})
        if time.monotonic() - start > _LAST_ROUND_STARTS_BY_SECONDS:
            break
    return {name: min((each[name] for each in rounds), key=lambda result: result[0].seconds) for name in case.sides}


def report(case: Case) -> None:
    results = measure(case)
    baseline = next(iter(results.values()))[0]
    for index, (name, (timing, memory)) in enumerate(results.items()):
        ratio = f"{baseline.per_frame / timing.per_frame:.2g}x" if index and case.compared else ""
        rate = f"{1 / timing.per_frame:,.0f}" if timing.frames else ""
        gap = ""
        if index and timing.poses is not None and baseline.poses is not None:
            gap = f"{1000 * np.linalg.norm(timing.poses - baseline.poses, axis=-1).mean():.1f} mm from the first"
        cells = [
            "" if index else case.title,
            name,
            f"{timing.seconds:.3g}",
            rate,
            ratio,
            f"{memory:.1f}",
            timing.note or gap,
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}, steps (default: all)")
    parser.add_argument("--device", help="default: CUDA where there is one")
    args = parser.parse_args()
    groups, device = args.groups or [*GROUPS, "steps"], choose_device(args.device)
    if unknown := set(groups) - {*GROUPS, "steps"}:
        parser.error(f"unknown group {', '.join(unknown)}")
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else platform.machine()
    print(
        f"{hardware}, {torch.get_num_threads()} threads, torch {torch.__version__}, {resolve_precision('auto', device)}"
    )
    if groups != ["steps"]:
        print("\n| Work | How | Seconds | Frames/s | Speed-up | Peak GB | |\n" + "|---" * 7 + "|")
    for case in (case for group in groups if group in GROUPS for case in GROUPS[group](device)):
        report(case)
    if "steps" in groups:
        in_new_process(everyday.print_steps)


if __name__ == "__main__":
    main()
