"""What input is accepted. Larger or newer input is refused before anything is allocated."""

MAX_FRAMES = 5_000_000  # 11 hours at 120 fps
MAX_PEOPLE = 10_000
MAX_PEOPLE_IN_A_FRAME = 300
MAX_PERSON_FRAMES = 20_000_000  # people times frames: 4 GB of joints
MAX_HYPOTHESES = 1_000
MAX_HYPOTHESIS_FRAMES = 40_000_000  # hypotheses times frames: 8 GB
MAX_FILE_BYTES = 4 * 2**30
MAX_FPS = 2_000
MIN_FPS = 1
MIN_HEIGHT, MAX_HEIGHT = 0.4, 2.8
ASSUMED_FPS = 30.0
RESULT_FORMAT_VERSION = 1
WEIGHTS_FORMAT_VERSION = 1


def check_limit(what: str, count: float, limit: int) -> None:
    if count > limit:
        raise ValueError(f"too many {what}: {count:,}, and the limit is {limit:,}")


def check_format_version(found: int, newest: int) -> None:
    if found > newest:
        raise ValueError(f"the file has format version {found}; upgrade mmpose-diffusion to read it")


def check_fps(fps: float) -> None:
    if not MIN_FPS <= fps <= MAX_FPS:
        raise ValueError(f"the frame rate must be between {MIN_FPS} and {MAX_FPS} fps, not {fps}")


def check_height(height: float) -> None:
    if not MIN_HEIGHT <= height <= MAX_HEIGHT:
        raise ValueError(f"the height must be in metres, between {MIN_HEIGHT} and {MAX_HEIGHT}, not {height}")
