"""Test a lifter or a refiner from a config and a checkpoint or weights file."""

from mmengine import dump
from mmengine.dist import is_main_process
from mmengine.runner import Runner

from mmpose_diffusion.plugin.launch import common_flags, leave_process_group, load_config


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("--out", help="write the figures to this .json file")
    parser.add_argument("--show-dir", help="draw each video's hypotheses over the truth, in this folder")
    parser.add_argument("--save-predictions", metavar="FOLDER", help="save poses and truth, to train a refiner on")
    args = parser.parse_args()
    config = load_config(args)
    config.load_from, config.resume = args.checkpoint, False
    if args.show_dir:
        config.default_hooks.pictures = {"type": "HypothesisPictureHook", "folder": args.show_dir}
    if args.save_predictions:
        config.default_hooks.predictions = {"type": "SavePredictionsHook", "folder": args.save_predictions}
    figures = Runner.from_cfg(config).test()
    if args.out and is_main_process():
        dump(figures, args.out, indent=2)


if __name__ == "__main__":
    main()
    leave_process_group()
