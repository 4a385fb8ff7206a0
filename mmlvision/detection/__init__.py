"""From edge points to lines, circles and ellipses: proposals along the chains, and a selection among them."""
