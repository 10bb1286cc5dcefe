"""mmengine's checkpoints, loaded without running code and saved without a moment in which a kill loses one."""

import re
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlparse

import torch
from mmengine.fileio import LocalBackend, register_backend
from mmengine.runner import CheckpointLoader

from ..inference.weights import read_weights
from ..safe_pickle import load_checkpoint
from ..storage import replacing


@CheckpointLoader.register_scheme(prefixes="", force=True)
def load_local(filename: str, map_location: Any = "cpu") -> dict[str, Any]:
    path = Path(filename).expanduser()
    if path.suffix == ".safetensors":
        tensors = read_weights(path)[1]
        return {"meta": {}, "state_dict": {f"backbone.{name}": tensor for name, tensor in tensors.items()}}
    checkpoint = load_checkpoint(path, map_location)
    if "model_pos" in checkpoint:
        raise ValueError(f"{path} is a checkpoint of D3DP's authors; run `mmpose-diffusion convert` on it first")
    # Runner.resume executes this text, and the inferencers execute a stored config when they are given none.
    for holder in (checkpoint.get("meta", {}), checkpoint.get("message_hub", {}).get("runtime_info", {})):
        holder.pop("config", None)
        holder.pop("cfg", None)
    if "message_hub" in checkpoint:
        hub = checkpoint["message_hub"]
        hub.update(log_scalars={}, resumed_keys=dict.fromkeys(hub["runtime_info"], True))
    return checkpoint


@CheckpointLoader.register_scheme(prefixes=("http://", "https://"), force=True)
def load_remote(filename: str, map_location: Any = "cpu") -> dict[str, Any]:
    """mmpose's model zoo: the same cache as torch's, and the same loader as for local files."""
    cached = Path(torch.hub.get_dir(), "checkpoints", Path(urlparse(filename).path).name)
    if not cached.is_file():
        cached.parent.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(filename, str(cached))
    return load_local(str(cached), map_location)


class AtomicBackend(LocalBackend):
    """For `CheckpointHook`, which removes an old checkpoint before it saves the new one."""

    _superseded: ClassVar[set[Path]] = set()

    def remove(self, filepath: str | Path) -> None:
        self._superseded.add(Path(filepath))

    def put(self, obj: bytes, filepath: str | Path) -> None:
        with replacing(filepath) as partial:
            partial.write_bytes(obj)
        self._superseded.discard(Path(filepath))
        while self._superseded:
            self._superseded.pop().unlink(missing_ok=True)


register_backend("atomic", AtomicBackend)


def latest_checkpoint(work_dir: str | Path) -> str | None:
    """By number, since a kill can leave mmengine's `last_checkpoint` note empty or behind."""
    numbered = {
        int(match[1]): str(path)
        for path in Path(work_dir).glob("*.pth")
        if (match := re.fullmatch(r"(?:epoch|iter)_(\d+)", path.stem))
    }
    return numbered[max(numbered)] if numbered else None
