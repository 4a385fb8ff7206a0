"""What lenses and pixels do to any edge. The proposers and the cost take their tolerances from these."""

import math

TIE = 2 * math.sqrt(math.pi)  # smoothings: the length of edge over which the noise is one draw
SHARP = 1.2  # smoothings of blur: a softer edge has fewer independent stretches than ties
CLEAR = 2.5  # blurs from an edge, where the picture has its own level again
BOLD = 0.1  # share of the contrast per pixel: a steeper edge is seldom texture, however short
LINK = 3.0  # pixels from one point of a chain to the next, at most
SLIGHT = 0.1  # pixels that no picture can vouch for
LEAST_STRAY = 0.16  # pixels rms: the grid and the lens leave this much in a clear edge
BAND = 0.9  # pixels to each side of a line or a small outline in which its points lie
MAX_SINE = 0.35  # of the angle between their normals and its own: more is grain, a lump or a corner
WHOLE = 0.85  # share of an outline that shows, even if nothing hides it
LEAST_COVERAGE = 0.3  # of an outline's length, and of its turn: less is a bend in some other shape
