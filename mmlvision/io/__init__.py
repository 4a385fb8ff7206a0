"""Reads pictures, videos and point files from local paths."""
