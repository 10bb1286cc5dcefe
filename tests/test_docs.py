"""The manual's examples that need no mmpose. tests/plugin runs the others."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from manual import commands, python_of
from scenes import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/quickstart.md"])
def test_the_examples_run(cli, page):
    Path("examples").symlink_to(ROOT / "examples")
    exec(python_of(page), {})
    # Videos need mmpose, and the export has its own test.
    runnable = [words[1:] for words in commands(page, "mmpose-diffusion") if not {"video.mp4", "export"} & {*words}]
    assert runnable
    for arguments in runnable:
        cli(*arguments)
        assert Path(arguments[-1]).stat().st_size > 1000


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_files_exist(page):
    text = page.read_text()
    links = [page.parent / link for link in re.findall(r"\]\((?!http)([^)#]+)", text)]
    named = [ROOT / name for name in re.findall(r"(?<![\w/])(?:configs|tools)/[\w/]+\.(?:py|sh)", text)]
    assert not [path for path in links + named if not path.exists()]


def test_without_mmpose_the_core_works_and_the_plug_in_says_what_to_install(tmp_path):
    program = f"""
import sys
sys.modules.update(mmpose=None, mmengine=None, mmcv=None, mmdet=None)
from mmpose_diffusion.cli.main import main
assert main(["lift", "examples/walk.npz", "--refine", "-o", {str(tmp_path / "out.bvh")!r}]) == 0
sys.exit(main(["demo", "inferencer_demo"]))
"""
    result = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 1 and "Traceback" not in result.stderr and 'pip install ".[mmpose]"' in result.stderr
