"""Times weir against its peers, on generated files that are kept under build/bench."""

import argparse
import importlib
import os
import pkgutil
import re
import sys

from bench import topics
from bench.harness import BENCHMARKS, Bench, Failure


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regex; by default, all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each input's length")
    parser.add_argument("--runs", type=int, default=3, help="the best of this many counts")
    parser.add_argument("--list", action="store_true", help="only name the benchmarks")
    options = parser.parse_args()

    for module in pkgutil.iter_modules(topics.__path__):
        importlib.import_module(f"{topics.__name__}.{module.name}")
    chosen = {name: run for name, run in BENCHMARKS.items() if re.search(options.pattern, name)}
    if not chosen:
        parser.error("no benchmark has such a name; see --list")

    bench = Bench(os.environ["WEIR_RELEASE"], options.scale, options.runs)
    failed = []
    for name, run in chosen.items():
        print(f"{name}: {run.__doc__}", flush=True)
        if options.list:
            continue
        try:
            run(bench)
        except Failure as failure:
            print(f"  FAILED: {failure}")
            failed.append(name)
        print()
    if failed:
        print("failed:", ", ".join(failed))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
