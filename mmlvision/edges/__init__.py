"""From a picture to sub-pixel edge points with normals, linked into chains."""
