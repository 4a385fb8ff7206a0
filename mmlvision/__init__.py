"""Lines, circles and ellipses in pictures, and planes and spheres in point sets, with nothing to tune."""

import lazy_loader

from mmlvision import migration

__version__ = "0.2.0"

# The public names stand in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

migration.answer_to_old_names()
