"""Tries ideal solids in place of the rough ones that were chosen. Start at `revise.py`."""
