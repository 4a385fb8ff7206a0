"""Bare points to shapes: proposals from neighbourhoods, handed to the engine."""
