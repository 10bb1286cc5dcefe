"""Small files in the exact layouts of the research data sets."""

import json
import pickle
import runpy
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from scenes import ROOT, film, there_and_back
from scipy.spatial.transform import Rotation

from mmpose_diffusion import Camera, Scene
from mmpose_diffusion.data.corpus import RIG, save_corpus
from mmpose_diffusion.data.predictions import save_prediction
from mmpose_diffusion.geometry.skeletons import H36M, MPI_INF_3DHP

if find_spec("mmpose"):
    import mmpose_diffusion.plugin  # noqa: F401
else:
    collect_ignore_glob = ["test_*.py"]

FRAMES = 30
SEVENTEEN = [0, 1, 2, 3, 6, 7, 8, 12, 13, 14, 15, 17, 18, 19, 25, 26, 27]
TAKES = {"Walking 1": "Walking_1", "Photo": "TakingPhoto"}


@pytest.fixture(scope="session")
def upright(walk):
    return Scene.of(walk).on_floor().people[0].motion.joints


@pytest.fixture(scope="session")
def data(tmp_path_factory, upright, walk):
    root = tmp_path_factory.mktemp("data")
    write_h36m(root, upright[..., [0, 2, 1]] * np.float32([1, -1, 1]))
    write_3dhp(root / "mpi_inf_3dhp", walk.joints[:FRAMES, H36M.indices(*MPI_INF_3DHP.joints)])
    write_corpus(root / "cmu", upright)
    truth = torch.from_numpy(there_and_back(walk.joints, 140))
    for split in ("train", "val", "test"):
        for name in ("a", "b/c"):
            clip = truth if split == "train" else truth[:40]
            save_prediction(root / "predictions" / split, name, "walk", clip + 0.02 * torch.randn(clip.shape), clip, 30)
    return root


def write_h36m(root, world):
    calibration = json.loads((ROOT / "mmpose_diffusion/data/h36m_calibration.json").read_text())
    positions, pixels, cameras, rows = {}, {}, {}, {"train": [], "test": []}
    for number, subject in enumerate(["S1", "S5", "S6", "S7", "S8", "S9", "S11"]):
        for index, (take, file_name) in enumerate(TAKES.items()):
            joints = world[40 + number + 9 * index :][:FRAMES]
            positions.setdefault(subject, {})[take] = np.zeros((FRAMES, 32, 3), np.float32)
            positions[subject][take][:, SEVENTEEN] = joints
            for name, lens in calibration["intrinsics"].items():
                pose = calibration["extrinsics"][f"{subject}.{name}"]
                turn = Rotation.from_quat(np.roll(pose["wxyz"], -1))
                seen = (joints - np.array(pose["position_mm"]) / 1000) @ turn.as_matrix()
                (k1, k2, k3), p = lens["k"], lens["p"]
                points = film(seen, Camera(*lens["focal"], *lens["centre"], (k1, k2, *p, k3), "h36m"))
                pixels.setdefault(subject, {}).setdefault(take, []).append(np.concatenate([points, points[:2]]))
                columns = dict(f=lens["focal"], c=lens["centre"], k=lens["k"], p=p[::-1])
                cameras[subject, name] = {key: np.array(value)[:, None] for key, value in columns.items()}
                cameras[subject, name].update(w=lens["size"][0], h=lens["size"][1])
                names = [f"{subject}_{file_name}.{name}_{frame + 1:06}.jpg" for frame in range(FRAMES)]
                rows["test" if subject in ("S9", "S11") else "train"].append((names, points, seen))
    (root / "h36m").mkdir()
    np.savez(root / "h36m/data_3d_h36m.npz", positions_3d=positions)
    for name in ("gt", "cpn_ft_h36m_dbb"):
        np.savez_compressed(root / f"h36m/data_2d_h36m_{name}.npz", positions_2d=pixels, metadata=dict(num_joints=17))
    for folder in ("annotation_body3d/fps50", "joint_2d_det_files"):
        (root / "h36m_mmpose" / folder).mkdir(parents=True)
    (root / "h36m_mmpose/annotation_body3d/cameras.pkl").write_bytes(pickle.dumps(cameras))
    for split, videos in rows.items():
        names, points, joints = (np.concatenate(column) for column in zip(*videos, strict=True))
        points, joints = (np.dstack([values, np.ones(values.shape[:2])]) for values in (points, joints))
        np.savez(root / f"h36m_mmpose/annotation_body3d/fps50/h36m_{split}.npz", imgname=names, part=points, S=joints)
        np.save(root / f"h36m_mmpose/joint_2d_det_files/cpn_ft_h36m_dbb_{split}.npy", points)


def write_3dhp(folder, joints):
    def view(*intrinsics):
        return dict(data_2d=film(joints, Camera(*intrinsics)), data_3d=1000 * joints)

    folder.mkdir()
    train = {f"S{n} Seq1": [{"0": view(1490, 1495, 1020, 1030)}, 25] for n in range(1, 9)}
    studio, outdoors = view(1500.172, 1500.172, 1017.387, 1043.032), view(1683.983, 1683.983, 939.858, 560.141)
    test = {f"TS{n}": dict(studio if n < 5 else outdoors, valid=np.arange(FRAMES) % 10 < 5) for n in range(1, 7)}
    np.savez(folder / "data_train_3dhp_ori.npz", data=train)
    np.savez(folder / "data_test_3dhp_ori.npz", data=test)


def write_corpus(folder, upright):
    other_names = dict(root="pelvis", thorax="spine", upper_neck="thorax", head_top="head")
    rig = there_and_back(upright[:, H36M.indices(*(other_names.get(joint, joint) for joint in RIG.joints))], 240)
    folder.mkdir()
    for name in ("corpus_12fps.npz", "corpus_60fps.npz"):
        save_corpus(folder / name, [rig, rig[:45], rig[:45]], 30, ["1_1", "2_1", "3_1"], ["train", "val", "test"])


@pytest.fixture
def tool(monkeypatch, tmp_path):
    """Runs a script of tools/ in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        return runpy.run_path(str(ROOT / "tools" / name), run_name="__main__")

    return run
