"""Executes the tutorials, and fails if a cell raises: `python -m notebooks.run [--store] [NOTEBOOK...]`."""

import argparse
from pathlib import Path

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).parent
CELL_TIMEOUT = 600  # seconds: a first call compiles its kernels


def execute(file: Path) -> nbformat.NotebookNode:
    """The notebook with new outputs, and without what differs between machines: timings, versions and warnings."""
    notebook = nbformat.read(file, as_version=4)
    client = NotebookClient(notebook, timeout=CELL_TIMEOUT, record_timing=False, coalesce_streams=True)
    client.execute(cwd=file.parent)
    notebook.metadata.language_info = {"name": "python"}
    for cell in notebook.cells:
        for warning in [output for output in cell.get("outputs", []) if output.get("name") == "stderr"]:
            print(warning.text)
            cell.outputs.remove(warning)
    return notebook


def main() -> None:
    parser = argparse.ArgumentParser(description="Executes the tutorials.")
    parser.add_argument("notebooks", nargs="*", type=Path, default=sorted(FOLDER.glob("*.ipynb")), help="default: all")
    parser.add_argument("--store", action="store_true", help="write the new outputs into the notebooks")
    arguments = parser.parse_args()
    for file in arguments.notebooks:
        print(file.name, flush=True)
        notebook = execute(file)
        if arguments.store:
            nbformat.write(notebook, file)


if __name__ == "__main__":
    main()
