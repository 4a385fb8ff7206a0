"""What an instrument adds to a scene, and what it tells of it: rounding, scan lines, echoes, and where it stood."""
