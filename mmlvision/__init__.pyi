from .sets.family import Family as Family
from .sets.pairs import Pairs as Pairs

__version__: str
