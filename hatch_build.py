"""Compiles the kernels of the commonest calls into the wheel, so that a first call need not."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

JOBS = ("first_picture", "first_scan")  # of `cli/rehearsals.py`, side by side


class CompileKernels(BuildHookInterface):
    """The code serves this processor and these versions of Python, Numba and NumPy. Others compile on first use."""

    def initialize(self, version, build_data):
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        settings = os.environ | {"NUMBA_CACHE_DIR": self.scratch.name}
        commands = (
            [sys.executable, "-B", "-c", f"from mmlvision.cli.rehearsals import {job}; {job}()"] for job in JOBS
        )
        processes = [subprocess.Popen(command, cwd=self.root, env=settings) for command in commands]
        if any([process.wait() for process in processes]):  # noqa: C419  (each is waited for)
            self.app.display_warning("Some kernels could not be compiled now. They will be on first use.")
        for file in Path(self.scratch.name, "mmlvision", "kernels").glob("*.nbc"):
            build_data["force_include"][str(file)] = f"mmlvision/compiled/{file.name}"

    def finalize(self, version, build_data, artifact_path):
        self.scratch.cleanup()
