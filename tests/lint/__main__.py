"""Runs each linter on the files of its language, side by side."""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lint.layers import faults

# Python that is a tool rather than a test, and so has types.
TYPED = ("tests/bench/", "tests/lint/")


def project_files(paths: list[str]) -> list[str]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths]
    names = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return sorted({name for name in names.split("\0") if os.path.isfile(name)})


def language(name: str) -> str:
    if name.endswith((".c", ".h", ".cpp")):
        return "c"
    if name.endswith(".js"):
        return "javascript"
    with open(name, "rb") as file:
        first = file.readline()
    interpreter = first if first.startswith(b"#!") else b""
    if name.endswith(".py") or b"python" in interpreter:
        return "python"
    return "shell" if name.endswith((".sh", ".bash")) or b"sh" in interpreter else "other"


def commands(files: list[str], rewrite: bool) -> list[list[str]]:
    c, python, shell, javascript = (
        [name for name in files if language(name) == wanted]
        for wanted in ("c", "python", "shell", "javascript")
    )
    module = [sys.executable, "-m"]
    if rewrite:
        jobs = [(["clang-format-19", "-i"], c), ([*module, "black", "--quiet"], python)]
    else:
        typed = [name for name in python if name.startswith(TYPED) or not name.startswith("tests/")]
        jobs = [
            ([*module, "mypy"], typed),
            ([*module, "black", "--quiet", "--check", "--diff"], python),
            ([*module, "flake8"], python),
            (["shellcheck", "--external-sources"], shell),
            (["eslint", "--format", "unix"], javascript),
            (["clang-format-19", "--dry-run", "--Werror"], c),
        ]
        tidy = ["clang-tidy-19", "--quiet", "-p", "build/lint"]
        jobs += [(tidy, [name]) for name in c if name.endswith(".c")]
    return [tool + names for tool, names in jobs if names]


def passes(command: list[str]) -> bool:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        print(done.stdout, end="", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--format", action="store_true", help="rewrite instead of checking")
    parser.add_argument("paths", nargs="*", help="files or folders; by default, all")
    options = parser.parse_args()
    files = project_files(options.paths)
    if not files:
        parser.error("no file of the project has such a path")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clean = all(list(pool.map(passes, commands(files, options.format))))
    if not options.format:
        for fault in (line for name in files for line in faults(Path(name))):
            print(fault)
            clean = False
        print(f"lint: {len(files)} files, {'clean' if clean else 'with the faults above'}")
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main())
