"""Run the README's commands and Python, away from the source, with this Python's parsimon.

Each command must print the lines that the README shows below it.
"""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


def run(command, folder):
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, encoding="utf-8", check=True)
    return done.stdout


def words(text):
    return [line.split() for line in text.splitlines() if line.strip()]


def main():
    program = Path(sys.executable).with_name("parsimon")
    commands = re.findall(r"^\$ parsimon (.*)\n([^$]*)", "".join(blocks("console")), re.MULTILINE)
    assert commands
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "examples", Path(folder, "examples"))
        for arguments, shown in commands:
            printed = run([program, *shlex.split(arguments)], folder)
            absent = [" ".join(line) for line in words(shown) if line not in words(printed)]
            assert not absent, f"parsimon {arguments} did not print {absent}, but:\n{printed}"
        run([sys.executable, "-W", "error", "-c", "\n".join(blocks("python"))], folder)
    print(f"The README runs under Python {sys.version.split()[0]}.")


if __name__ == "__main__":
    main()
