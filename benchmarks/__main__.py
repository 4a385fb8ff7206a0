"""Prints the machine, the libraries' versions, and each area's tables as Markdown."""

import argparse
import importlib
import platform
import re
from importlib import metadata
from pathlib import Path

import psutil

from benchmarks.measuring import table
from mmlvision.threads import cores

AREAS = ("pictures", "picture_scaling", "jobs", "points", "estimators", "results", "command")
LIBRARIES = re.compile(r"mmlvision|numpy|numba|scipy|scikit-(image|learn)|opencv.*|open3d.*|minisom|pandas|distributed")


def processor():
    about = Path("/proc/cpuinfo")  # on Linux, `platform` does not know the model
    model = about.exists() and re.search(r"model name\s*: (.+)", about.read_text())
    return model[1] if model else platform.processor() or platform.machine()


def describe_machine():
    machine = {"processor": processor(), "cores": cores(), "memory, GB": psutil.virtual_memory().total / 1e9}
    print("## Setting")
    table("Machine", [machine | {"system": platform.system(), "Python": platform.python_version()}])
    versions = {package.name.lower(): package.version for package in metadata.distributions()}
    print(
        "\nLibraries:", ", ".join(f"{name} {versions[name]}" for name in sorted(versions) if LIBRARIES.fullmatch(name))
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"{', '.join(AREAS)} (default: all)")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="labelled sets; see benchmarks/README.md")
    options = parser.parse_args()
    if unknown := [area for area in options.areas if area not in AREAS]:
        parser.error(f"AREA must be one of {', '.join(AREAS)}; got {', '.join(unknown)}")
    if options.data and not any(options.data.glob("*/*.json")):
        parser.error(
            f"--data must be a folder of labelled sets (see benchmarks/README.md); found none in {options.data}"
        )
    describe_machine()
    for area in options.areas or AREAS:
        print(f"\n## {area.replace('_', ' ').capitalize()}", flush=True)
        importlib.import_module(f"benchmarks.{area}").run(options.data)


if __name__ == "__main__":
    main()
