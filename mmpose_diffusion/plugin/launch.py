"""The flags that the training and test tools share, and the Runner that they describe."""

import argparse
import ctypes
import gc
import os
import platform
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config, DictAction

from ..networks.precision import resolve_precision

_MOST_SIMULATORS = 8


def common_flags(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("config")
    parser.add_argument("--work-dir", help="for logs and checkpoints (default: work_dirs/CONFIG)")
    parser.add_argument("--data-root", help="the folder of the data set, in place of the config's")
    parser.add_argument("--amp", action="store_true", help="mixed precision, even on a GPU without bfloat16")
    parser.add_argument("--cfg-options", nargs="+", action=DictAction, default={}, metavar="KEY=VALUE")
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm", "mpi"], default="none")
    return parser


def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and faulting it in again halves a CPU's training speed."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**31 - 1)
        libc.mallopt(mmap_max, 0)


def simulate_beside_gpu(loader: dict[str, Any]) -> None:
    """One core simulates only about 30 batches a second, for which a GPU would wait."""
    if torch.cuda.is_available() and loader.get("collate_fn", {}).get("type") == "whole_batch":
        cores = (os.cpu_count() or 1) // torch.cuda.device_count()
        loader.setdefault("num_workers", min(max(cores - 1, 0), _MOST_SIMULATORS))


def load_config(args: argparse.Namespace) -> Config:
    keep_freed_memory()
    config = Config.fromfile(args.config)
    config.launcher = args.launcher
    config.merge_from_dict(args.cfg_options)
    config.work_dir = args.work_dir or config.get("work_dir") or str(Path("work_dirs", Path(args.config).stem))
    if data_root := args.data_root or args.cfg_options.get("data_root"):
        for phase in ("train", "val", "test"):
            if loader := config.get(f"{phase}_dataloader"):
                loader.dataset.data_root = data_root
    simulate_beside_gpu(config.get("train_dataloader") or {})
    optimizer = (config.get("optim_wrapper") or {}).get("optimizer", {})
    if optimizer.get("type") == "AdamW" and torch.__version__ >= "2.4":  # Earlier ones have no fused step for a CPU.
        optimizer.setdefault("fused", True)
    if args.amp:
        config.model.precision = "auto"
        if torch.cuda.is_available() and resolve_precision("auto", torch.device("cuda")) == torch.float32:
            config.model.precision = "float16"
            if config.get("optim_wrapper"):
                config.optim_wrapper.type = "AmpOptimWrapper"
    if args.launcher == "pytorch" and not torch.cuda.is_available():
        # mmengine's launcher and wrapper would each ask for a GPU.
        torch.distributed.init_process_group("gloo")
        config.model_wrapper_cfg = {"type": "MMDistributedDataParallel", "device_ids": None}
    return config


def leave_process_group() -> None:
    """Once the Runner is gone. A gloo thread that outlives the interpreter can abort a run that has finished."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        torch.distributed.barrier()
        gc.collect()  # The Runner's model holds the group, and so its threads.
        torch.distributed.destroy_process_group()
