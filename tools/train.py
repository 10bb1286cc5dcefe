"""Train a lifter or a refiner from a config."""

from mmengine.runner import Runner

from mmpose_diffusion.plugin.checkpoints import latest_checkpoint
from mmpose_diffusion.plugin.launch import common_flags, leave_process_group, load_config


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("--resume", nargs="?", const="auto", help="from this checkpoint, or the work folder's latest")
    parser.add_argument("--no-validate", action="store_true")
    args = parser.parse_args()
    config = load_config(args)
    latest = latest_checkpoint(config.work_dir)
    if checkpoint := latest if args.resume == "auto" else args.resume:
        config.resume, config.load_from = True, checkpoint
    elif latest and not config.resume:
        parser.error(f"{config.work_dir} holds another run's checkpoints; add --resume, or choose another --work-dir")
    if args.no_validate:
        config.val_cfg = config.val_dataloader = config.val_evaluator = None
    Runner.from_cfg(config).train()


if __name__ == "__main__":
    main()
    leave_process_group()
