from .io.images import read_image as read_image
from .results.circles import Circles as Circles
from .results.detection import Detection as Detection
from .results.ellipses import Ellipses as Ellipses
from .results.hyperplanes import Hyperplanes as Hyperplanes
from .results.lines import Lines as Lines
from .results.spheres import Spheres as Spheres
from .sets.family import Family as Family
from .sets.pairs import Pairs as Pairs

__version__: str
