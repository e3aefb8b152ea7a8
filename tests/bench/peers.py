"""The programs that weir is measured against, each built or installed on first use."""

import functools
import shutil
from pathlib import Path

from bench.harness import FOLDER, Word, call

PROGRAMS = Path(__file__).parent / "programs"


@functools.cache
def simdjson() -> Path:
    program = FOLDER / "simdjson_filter"
    flags = ("-std=c++17", "-O3", "-march=native", "-DNDEBUG", "-ffp-contract=off")
    call("g++", *flags, PROGRAMS / "simdjson_filter.cpp", "-lsimdjson", "-o", program)
    return program


@functools.cache
def round_trip() -> Path:
    program = FOLDER / "round_trip"
    call("gcc", "-O2", "-Wall", "-Wextra", PROGRAMS / "round_trip.c", "-o", program)
    return program


@functools.cache
def find_duckdb() -> Word | None:
    own = FOLDER / "duckdb/bin/duckdb"
    if found := shutil.which("duckdb") or shutil.which(str(own)):
        return found
    if shutil.which("micromamba"):
        call("micromamba", "create", "-y", "-p", own.parents[1], "-c", "conda-forge", "duckdb-cli")
        return own
    return None


def duckdb(sql: str) -> list[Word] | None:
    """The command that runs `sql`; or None, with a note, since Debian has no DuckDB."""
    if program := find_duckdb():
        return [program, "-init", "/dev/null", "-bail", "-c", sql]
    print("  DuckDB is LEFT OUT: put duckdb on PATH, or micromamba, which installs it for you")
    return None


@functools.cache
def scikit_learn() -> Path | None:
    """A Python with pandas and a scikit-learn newer than Debian 12's; or None, with a note."""
    python = FOLDER / "sklearn/bin/python"
    if not python.exists() and shutil.which("micromamba"):
        packages = ("python", "pandas", "scikit-learn>=1.5")
        call("micromamba", "create", "-y", "-p", python.parents[1], "-c", "conda-forge", *packages)
    if python.exists():
        return python
    print("  scikit-learn is LEFT OUT: put micromamba on PATH, which installs it for you")
    return None
