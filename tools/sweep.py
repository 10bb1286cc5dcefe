"""Plot the error of each setting against the number of hypotheses and of steps: the D3DP paper's Figures 5 and 6."""

from pathlib import Path

from matplotlib.figure import Figure
from mmengine import dump
from mmengine.dist import is_main_process
from mmengine.runner import Runner

from mmpose_diffusion.evaluation.protocols import ORACLES
from mmpose_diffusion.plugin.hooks import DDIMSamplerHook, estimator_of
from mmpose_diffusion.plugin.launch import common_flags, leave_process_group, load_config
from mmpose_diffusion.storage import replacing


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("--hypotheses", type=int, nargs="+", default=[1, 2, 5, 10, 20], help="swept at the largest K")
    parser.add_argument("--steps", type=int, nargs="+", default=[1, 2, 5, 10], help="swept at the largest H")
    args = parser.parse_args()
    config = load_config(args)
    config.load_from, config.resume, config.test_evaluator.per_group = args.checkpoint, False, False
    runner = Runner.from_cfg(config)
    hook = next(hook for hook in runner.hooks if isinstance(hook, DDIMSamplerHook))
    most_hypotheses, most_steps = max(args.hypotheses), max(args.steps)
    panels = {
        f"hypotheses H, at K = {most_steps}": {h: (h, most_steps) for h in sorted(args.hypotheses)},
        f"steps K, at H = {most_hypotheses}": {k: (most_hypotheses, k) for k in sorted(args.steps)},
    }
    results = {}
    for h, k in sorted({point for panel in panels.values() for point in panel.values()}):
        hook.phases["test"].update(hypotheses=h, steps=k)
        results[h, k] = runner.test()
    if not is_main_process():
        return

    labels = {
        name: f"{name} (true root)" if aggregator.needs_true_root else name
        for name, aggregator in estimator_of(runner).post_processors.items()
    }
    only = next(iter(labels))
    labels |= {name: f"{name} (oracle)" for name in ORACLES}
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, (title, points) in zip(figure.subplots(1, 2, sharey=True), panels.items(), strict=True):
        for name, label in labels.items():
            # With one hypothesis, an oracle has nothing to pick.
            errors = [results[p].get(f"{name}/MPJPE", results[p][f"{only}/MPJPE"]) for p in points.values()]
            axes.plot(list(points), errors, "o--" if name in ORACLES else "o-", label=label)
        axes.set(xlabel=title, xticks=list(points))
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("MPJPE (mm)")
    figure.axes[0].legend()
    picture = Path(config.work_dir, "sweep.png")
    with replacing(picture) as partial:
        figure.savefig(partial, dpi=110)
    dump([{"H": h, "K": k, **figures} for (h, k), figures in results.items()], picture.with_suffix(".json"), indent=2)
    print(f"Wrote {picture} and {picture.with_suffix('.json')}")


if __name__ == "__main__":
    main()
    leave_process_group()
