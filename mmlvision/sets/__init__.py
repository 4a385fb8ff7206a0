"""What a shape is: its distance, its fit, its extent and its parameter cost. One file per family."""

import lazy_loader

# The families for MultisetModel stand in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
