"""Lets `python -m mmlvision` run the command."""

from mmlvision.cli import main

if __name__ == "__main__":
    main(prog_name="mmlvision")
