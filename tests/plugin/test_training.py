import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from manual import commands
from pretend_gpu import pretend_gpu
from scenes import EXAMPLE, ROOT, millimetres

from mmpose_diffusion import Scene, write_scene
from mmpose_diffusion.cli.main import main
from mmpose_diffusion.inference.weights import SHIPPED
from mmpose_diffusion.networks.cpu_products import Int8Product
from mmpose_diffusion.networks.layers import Product
from mmpose_diffusion.networks.mixste import MixSTE
from mmpose_diffusion.plugin import checkpoints
from mmpose_diffusion.plugin.estimators import DiffusionPoseEstimator
from mmpose_diffusion.plugin.launch import common_flags, load_config
from mmpose_diffusion.safe_pickle import load_checkpoint

WINDOW = ["model.head.windows.length=9", "train_dataloader.dataset.window=9", "train_dataloader.dataset.every=9"]
D3DP = [*WINDOW, "default_hooks.sampler.test.hypotheses=3", "default_hooks.sampler.test.steps=2"]
MIXSTE = [*D3DP, "model.backbone.frames=9", "model.backbone.width=16", "model.backbone.depth=2"]
SIMULATED = ["train_dataloader.dataset.batches=8", "train_dataloader.dataset.frames=128"]
THESIS = ["model.backbone.width=16", "model.backbone.depth=1", "model.backbone.hidden=16", "model.head.sampler.steps=3"]
SMALL = {
    "d3dp_mixste_h36m": ("h36m", MIXSTE),
    "d3dp_mixste_h36m_gt": ("h36m_mmpose", MIXSTE),
    "d3dp_mixste_3dhp": ("mpi_inf_3dhp", [*MIXSTE, "test_evaluator.protocol=official"]),
    "mixste_h36m": ("h36m", MIXSTE),
    "d3dp_dstformer_h36m": (
        "h36m",
        [*D3DP, "model.backbone.feat_size=16", "model.backbone.depth=1", "model.head.in_channels=16"],
    ),
    "d3dp_mixste_cmu_small": ("cmu", []),
    "frame_mixste_cmu": ("cmu", []),
    "frame_mixste_refined_cmu": (
        "cmu",
        ["model.head.normaliser.type=ScaleNormaliser", "model.head.normaliser.limit=0.5"],
    ),
    "frame_ray_lifter_cmu": ("cmu", SIMULATED),
    "ray_lifter_cmu": ("cmu", [*SIMULATED, "model.backbone.width=32", "model.backbone.layout=na"]),
    "motion_refiner_cmu": (
        "predictions",
        [*SIMULATED, "model.backbone.layout=na", "train_dataloader.dataset.folders=[train]"],
    ),
    "temporal_refiner_16": ("predictions", THESIS),
    "temporal_refiner_32": ("predictions", THESIS),
    "temporal_refiner_small": ("predictions", THESIS),
}


def config(name):
    return ROOT / "configs" / f"{name}.py"


def flags(name, data, *options, work="work", epochs=1):
    folder, small = SMALL[name]
    return (
        "--data-root",
        data / folder,
        "--work-dir",
        work,
        "--cfg-options",
        *small,
        f"train_cfg.max_epochs={epochs}",
        *options,
    )


def figures(path="out.json"):
    return {name: value for name, value in json.loads(Path(path).read_text()).items() if "/" in name}


def test_every_config_is_covered():
    assert {path.stem for path in (ROOT / "configs").glob("*.py")} == SMALL.keys()


@pytest.mark.parametrize("name", SMALL)
def test_each_config_trains_tests_and_converts(tool, cli, data, name):
    tool("train.py", config(name), *flags(name, data))
    tool("test.py", config(name), "work/epoch_1.pth", "--out", "out.json", *flags(name, data))
    found = figures()
    assert 0 < found["Refined/MPJPE" if "refined" in name else "P-Agg/MPJPE"] < 3000
    if name.startswith("d3dp"):
        assert found["J-Best/MPJPE"] <= min(found["P-Best/MPJPE"], found["J-Agg/MPJPE"])
    if "dstformer" in name:
        cli("convert", "work/epoch_1.pth", "-o", "w.safetensors", fails="only through the mmpose plug-in")
        return
    cli("convert", "work/epoch_1.pth", "-o", "w.safetensors")
    tool("test.py", config(name), "w.safetensors", "--out", "again.json", *flags(name, data))
    assert figures("again.json") == found
    if "refiner" in name:
        cli("lift", EXAMPLE, "-o", "lifted.npz")
        cli("refine", "lifted.npz", "-o", "out.npz", "--weights", "w.safetensors")
    else:
        cli("lift", EXAMPLE, "-o", "out.npz", "--weights", "w.safetensors")


@pytest.mark.parametrize("name", ["d3dp_mixste_h36m", "ray_lifter_cmu", "motion_refiner_cmu"])
def test_training_and_testing_keep_to_a_gpus_rules(tool, data, monkeypatch, name):
    options = flags(name, data, "model.precision=float32")
    test = ("test.py", config(name), "w.safetensors", "--out", "out.json", "--show-dir", "shown", *options)
    with monkeypatch.context() as patch, pretend_gpu() as gpu:
        patch.setattr("mmengine.device.utils.DEVICE", "cuda")
        patch.setattr("mmengine.runner.log_processor.is_cuda_available", lambda: False)
        tool("train.py", config(name), *options)
        assert main(["convert", "work/epoch_1.pth", "-o", "w.safetensors"]) == 0
        tool(*test)
    there = figures()
    tool(*test)
    assert gpu.operations > 1000 and there["P-Agg/MPJPE"] == pytest.approx(figures()["P-Agg/MPJPE"], rel=1e-3)


@pytest.mark.skipif(not Int8Product.pays_for(Product(512, 512)), reason="needs oneDNN on x86")
def test_the_fast_precision_reaches_testing_and_leaves_training_alone(tool, data, monkeypatch):
    name, work, denoise = "d3dp_mixste_cmu_small", {}, MixSTE.denoise

    def counted(self, noisy, *others):
        in_integers = any(isinstance(layer, Int8Product) for layer in self.modules())
        work[in_integers] = work.get(in_integers, 0) + len(noisy)
        return denoise(self, noisy, *others)

    def options(precision):
        wide = "model.backbone.width=256", "model.backbone.depth=1"
        return flags(name, data, *wide, f"model.precision={precision}", work=precision, epochs=2)

    for precision in ("auto", "fast"):
        tool("train.py", config(name), *options(precision))
    torch.testing.assert_close(*(load_checkpoint(f"{each}/epoch_2.pth")["state_dict"] for each in ("auto", "fast")))
    monkeypatch.setattr(MixSTE, "denoise", counted)
    for precision in ("auto", "fast"):
        tool("test.py", config(name), "auto/epoch_2.pth", "--out", f"{precision}.json", *options(precision))
    assert work[False] == 2 * work[True]
    assert figures("fast.json")["P-Agg/MPJPE"] == pytest.approx(figures("auto.json")["P-Agg/MPJPE"], rel=0.1)


def test_pictures_saved_predictions_step_errors_and_the_sweep(tool, data):
    name = "d3dp_mixste_h36m"
    options = flags(name, data, "test_dataloader.dataset.every=8", "model.post_processors.J-Agg.root=true", "--amp")
    tool("train.py", config(name), *options)
    tool(
        "test.py",
        config(name),
        "work/epoch_1.pth",
        "--out",
        "out.json",
        "--show-dir",
        "shown",
        "--save-predictions",
        "saved/test",
        *options,
    )
    assert len([*Path("shown").glob("*.png")]) == len([*Path("saved/test").glob("*.npz")]) == 2
    found = figures()
    assert found["step_2/MPJPE"] == pytest.approx(found["Walking/P-Agg/MPJPE"], rel=0.02)
    assert found["step_2/MPJPE"] != found["step_1/MPJPE"]
    tool("sweep.py", config(name), "work/epoch_1.pth", "--hypotheses", 1, 3, "--steps", 1, 2, *options)
    sweep = {(row["H"], row["K"]): row["P-Agg/MPJPE"] for row in json.loads(Path("work/sweep.json").read_text())}
    assert len({*sweep.values()}) == 3 and sweep[3, 2] == found["P-Agg/MPJPE"] and Path("work/sweep.png").is_file()
    with pytest.raises(ValueError, match="do not fit"):
        tool("test.py", config(name), SHIPPED["lifter"], *options)


@pytest.mark.parametrize("name", ["d3dp_mixste_h36m", "ray_lifter_cmu", "temporal_refiner_16"])
def test_a_run_killed_while_saving_resumes_to_the_same_weights(tool, data, monkeypatch, name):
    tool("train.py", config(name), *flags(name, data, work="unbroken", epochs=3))
    write, saves = Path.write_bytes, []

    def dies_in_the_second_save(path, content):
        saves.append(path)
        write(path, content[: len(content) // 2] if len(saves) == 2 else content)
        if len(saves) == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "write_bytes", dies_in_the_second_save)
        tool("train.py", config(name), *flags(name, data, epochs=3))
    Path("work/last_checkpoint").write_text("")
    assert checkpoints.latest_checkpoint("work").endswith("epoch_1.pth")
    with pytest.raises(SystemExit):
        tool("train.py", config(name), *flags(name, data, epochs=3))
    tool("train.py", config(name), "--resume", *flags(name, data, epochs=3))
    resumed, unbroken = (load_checkpoint(f"{work}/epoch_3.pth")["state_dict"] for work in ("work", "unbroken"))
    torch.testing.assert_close(resumed, unbroken, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("name", "options", "gpus", "workers"),
    [
        ("ray_lifter_cmu", [], 0, None),
        ("ray_lifter_cmu", [], 1, 8),
        ("motion_refiner_cmu", [], 4, 3),
        ("ray_lifter_cmu", ["--cfg-options", "train_dataloader.num_workers=0"], 1, 0),
        ("d3dp_mixste_h36m", [], 1, None),
    ],
)
def test_spare_cores_simulate_for_a_gpu(monkeypatch, name, options, gpus, workers):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    loaded = load_config(common_flags("").parse_args([str(config(name)), *options]))
    assert loaded.train_dataloader.get("num_workers") == workers


@pytest.mark.parametrize("name", ["ray_lifter_cmu", "motion_refiner_cmu"])
def test_workers_simulate_the_same_batches(tool, data, monkeypatch, name):
    seen, loss = [], DiffusionPoseEstimator.loss
    monkeypatch.setattr(DiffusionPoseEstimator, "loss", lambda *given: seen.append(given[1].clone()) or loss(*given))
    for workers in (0, 2):
        options = flags(name, data, f"train_dataloader.num_workers={workers}", work=workers, epochs=2)
        tool("train.py", config(name), "--no-validate", *options)
    assert len({float(batch.sum()) for batch in seen[:16]}) == 16
    torch.testing.assert_close(seen[16:], seen[:16], atol=1e-4, rtol=1e-4)


def test_early_stopping_keeps_its_count_across_a_resume(tool, data):
    name = "temporal_refiner_16"
    stuck = ["optim_wrapper.optimizer.lr=0", "train_cfg.val_interval=1", "default_hooks.early_stopping.patience=2"]
    tool("train.py", config(name), *flags(name, data, *stuck, epochs=2))
    for _ in range(2):
        tool("train.py", config(name), "--resume", *flags(name, data, *stuck, epochs=9))
        assert checkpoints.latest_checkpoint("work").endswith("epoch_3.pth")
    assert [path.name for path in Path("work").glob("best_*")] == ["best_P-Agg_MPJPE_epoch_1.pth"]


def test_a_loss_that_is_not_finite_stops_the_run(tool, data, monkeypatch):
    name, loss = "ray_lifter_cmu", DiffusionPoseEstimator.loss

    def diverges(self, inputs, labels):
        factor = torch.nan if Path("work/epoch_1.pth").exists() else 1
        return {key: factor * value for key, value in loss(self, inputs, labels).items()}

    monkeypatch.setattr(DiffusionPoseEstimator, "loss", diverges)
    with pytest.raises(FloatingPointError, match="not finite"):
        tool("train.py", config(name), *flags(name, data, epochs=3))
    assert [path.name for path in Path("work").glob("epoch_*")] == ["epoch_1.pth"]


def test_resuming_runs_no_code_and_torch_load_stays_strict(tool, data):
    name = "frame_mixste_cmu"
    tool("train.py", config(name), *flags(name, data))
    with pytest.raises(Exception, match="Weights only load failed"):
        torch.load("work/epoch_1.pth", weights_only=None if torch.__version__ >= "2.6" else True)
    checkpoint = torch.load("work/epoch_1.pth", weights_only=False)
    checkpoint["meta"]["config"] = "open('mark', 'w').close()"
    torch.save(checkpoint, "work/epoch_1.pth")
    tool("train.py", config(name), "--resume", *flags(name, data, epochs=2))
    assert Path("work/epoch_2.pth").exists() and not Path("mark").exists()
    torch.save(checkpoint | dict(extra=os.getcwd), "work/epoch_2.pth")
    with pytest.raises(ValueError, match="not allowed"):
        tool("train.py", config(name), "--resume", *flags(name, data, epochs=3))


NOTE_THREADS_AT_EXIT = """
import atexit, os, pathlib

@atexit.register
def note():
    names = [path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")]
    pathlib.Path(f"threads_{os.getenv('RANK')}").write_text("".join(names))
"""


def test_two_processes_train_and_evaluate_as_one(tool, data):
    name = "d3dp_mixste_h36m"
    options = flags(name, data, "val_dataloader.dataset.every=3", "model.precision=float32")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | dict(PORT=str(port), PATH=path, CUDA_VISIBLE_DEVICES="", PYTHONPATH=str(Path.cwd()))
    Path("sitecustomize.py").write_text(NOTE_THREADS_AT_EXIT)
    subprocess.run(
        [ROOT / "tools/dist_train.sh", config(name), "2", *options], env=environment, check=True, timeout=600
    )
    assert [Path(f"threads_{rank}").read_text().count("gloo_runloop") for rank in range(2)] == [0, 0]
    (log,) = Path("work").glob("*/vis_data/scalars.json")
    together = json.loads(log.read_text().splitlines()[-1])
    as_validation = "test_dataloader.dataset.subjects=[S8]", "test_dataloader.dataset.every=3"
    sampler = "default_hooks.sampler.test.hypotheses=1", "default_hooks.sampler.test.steps=1"
    tool("test.py", config(name), "work/epoch_1.pth", "--out", "out.json", *options, *as_validation, *sampler)
    for measure in ("P-Agg/MPJPE", "P-Agg/MPJAE", "J-Agg/P-MPJPE"):
        assert together[measure] == pytest.approx(figures()[measure], rel=1e-5)


def test_the_manuals_fine_tuning_runs(tool, cli, walk, capsys):
    for name in ("configs", "mmpose_diffusion"):
        Path(name).symlink_to(ROOT / name)
    for name in "abc":
        write_scene(f"my_bvh_files/{name}.bvh", Scene.of(walk))
    scripts = commands("docs/training.md", "python")
    corpus, train, calibrate = (words for words in scripts if "data/mine" in " ".join(words))
    tool(Path(corpus[1]).name, *corpus[2:])
    tool(Path(train[1]).name, *train[2:], *SIMULATED)
    cli(*commands("docs/training.md", "mmpose-diffusion")[0][1:])
    tool(Path(calibrate[1]).name, *calibrate[2:])
    assert 0.3 < float(capsys.readouterr().out.split("--radius-scale")[-1]) < 3
    cli("lift", EXAMPLE, "-o", "out.npz", "--weights", "mine.safetensors")
    assert 0 < millimetres(np.load("out.npz")["joints"][0], walk.joints) < 30
