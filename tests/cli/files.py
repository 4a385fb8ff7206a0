"""Pictures for the command, and ways to run it and read its tables."""

import io
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "mmlvision"]


def disc(radius):
    rows, columns = np.mgrid[:120, :160]
    return np.rint(40 + 180 * np.clip(radius + 0.5 - np.hypot(columns - 70, rows - 60), 0, 1)).astype(np.uint8)


def save(name, picture):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(name)


def table(text):
    return pd.read_csv(io.StringIO(text))


def radii(file):
    return pd.read_csv(file).radius.round().tolist()


def shell(line):
    line, environment = line.replace("mmlvision", shlex.join(COMMAND)), os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(line, shell=True, capture_output=True, text=True, env=environment, timeout=600)
