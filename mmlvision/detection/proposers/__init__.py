"""From chains of edge points to the lines, circles and ellipses that they suggest."""
