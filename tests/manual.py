"""The code blocks of the README and the docs."""

import re
import shlex

from scenes import ROOT


def blocks(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


def python_of(page):
    return blocks(page, "python")


def commands(page, program):
    """The words of each shell command that starts with `program`."""
    lines = re.split(r"\n|&&", blocks(page, "bash").replace("\\\n", " ").replace(".venv/bin/", ""))
    return [words for line in lines if (words := shlex.split(line))[:1] == [program]]
