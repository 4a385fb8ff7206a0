"""From edge points to lines, circles and ellipses: proposals along the chains, handed to the engine."""
