"""Bare points to shapes: proposals from neighbourhoods, and a selection among them."""
