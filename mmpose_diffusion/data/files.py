"""The check that every data set makes before it reads."""

from collections.abc import Iterable
from pathlib import Path


def require_files(paths: Iterable[str | Path], where_to_get: str) -> None:
    if absent := [str(path) for path in paths if not Path(path).is_file()]:
        raise FileNotFoundError(
            f"data is missing: {', '.join(absent)}. {where_to_get} Put it at that path, or name its folder with "
            "--data-root."
        )
