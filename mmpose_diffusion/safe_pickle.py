"""The one way in which pickles are read: checkpoints, and the `.npz` and `.pkl` files of the research data sets.

Only names on the allow-list are resolved, so a file cannot run code.
"""

import codecs
import collections
import pickle
import zipfile
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch


class Ignored:
    """Stands in for objects that checkpoints hold and nothing here needs: generators and training logs."""

    def __init__(self, *args: Any): ...

    def __setstate__(self, state: Any) -> None: ...


def _empty_array(*args: Any) -> np.ndarray:
    # The real `ndarray` is withheld, since it can be called to view raw bytes as object pointers.
    return np.empty(0, np.int8)


def _encode(text: str, encoding: str) -> bytes:
    return codecs.latin_1_encode(text)[0]


_NUMPY_SCALAR, _NUMPY_FROM_BUFFER = np.float64().__reduce__()[0], np.zeros(1).__reduce_ex__(5)[0]
_ALLOWED: dict[str, Any] = {
    **{f"builtins.{kind.__name__}": kind for kind in (set, frozenset, slice, complex, bytes)},
    "builtins.getattr": Ignored,
    "_codecs.encode": _encode,
    "collections.OrderedDict": collections.OrderedDict,
    "collections.Counter": collections.Counter,
    "numpy.dtype": np.dtype,
    "numpy.ndarray": Ignored,
    "numpy.core.multiarray._reconstruct": _empty_array,
    "numpy.core.multiarray.scalar": _NUMPY_SCALAR,
    "numpy.core.numeric._frombuffer": _NUMPY_FROM_BUFFER,
    "numpy.random._pickle.__randomstate_ctor": Ignored,
    "numpy.random._pickle.__bit_generator_ctor": Ignored,
    "numpy.random._mt19937.MT19937": Ignored,
    "numpy.random.bit_generator.SeedSequence": Ignored,
    "numpy.random.bit_generator.__pyx_unpickle_SeedSequence": Ignored,
    **{
        f"mmengine.logging.history_buffer.HistoryBuffer{method}": Ignored
        for method in ("", ".min", ".max", ".mean", ".current")
    },
    "mmengine.config.config.ConfigDict": collections.OrderedDict,
    "torch.Size": torch.Size,
    **{
        f"torch._utils.{name}": getattr(import_module("torch._utils"), name)
        for name in ("_rebuild_tensor_v2", "_rebuild_parameter")
    },
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy._core", "numpy.core").replace("__builtin__", "builtins")
        if f"{module}.{name}" not in _ALLOWED:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}, which is not allowed")
        return _ALLOWED[f"{module}.{name}"]


def _load(file: Any, **options: Any) -> Any:
    return _Unpickler(file, **{"encoding": "latin1", **options}).load()


_PICKLE_MODULE = SimpleNamespace(__name__=__name__, Unpickler=_Unpickler, load=_load)
_DAMAGE = (pickle.UnpicklingError, EOFError, RuntimeError, zipfile.BadZipFile, KeyError, IndexError, TypeError)


def load_pickle(path: str | Path) -> Any:
    try:
        with Path(path).open("rb") as file:
            return _load(file)
    except _DAMAGE as error:
        raise ValueError(f"cannot load {path}: {error}") from error


def load_npz_object(path: str | Path, key: str) -> Any:
    """An object that `np.savez` pickled under `key`."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open(f"{key}.npy") as file:
            np.lib.format.read_magic(file)
            np.lib.format.read_array_header_1_0(file)
            return _load(file).item()
    except _DAMAGE as error:
        raise ValueError(f"cannot load {key!r} from {path}: {error}") from error


def load_checkpoint(path: str | Path, map_location: Any = "cpu") -> Any:
    """What `torch.save` wrote."""
    try:
        with Path(path).open("rb") as file:
            # torch.load would hand such a file to the TorchScript interpreter.
            if file.read(2) == b"PK" and any("constants.pkl" in name for name in zipfile.ZipFile(file).namelist()):
                raise pickle.UnpicklingError("it is a TorchScript program, not weights")
            file.seek(0)
            return torch.load(file, map_location, pickle_module=_PICKLE_MODULE, weights_only=False)
    except _DAMAGE as error:
        raise ValueError(f"{path} is not a whole checkpoint of plain data: {error}") from error
