from .detection.detectors import detect as detect
from .detection.detectors import detect_circles as detect_circles
from .detection.detectors import detect_ellipses as detect_ellipses
from .detection.detectors import detect_lines as detect_lines
from .edges.points import EdgePoints as EdgePoints
from .edges.points import edge_points as edge_points
from .fitting.functions import fit_circles as fit_circles
from .fitting.functions import fit_ellipses as fit_ellipses
from .fitting.functions import fit_hyperplanes as fit_hyperplanes
from .fitting.functions import fit_lines as fit_lines
from .fitting.functions import fit_spheres as fit_spheres
from .io.images import read_image as read_image
from .io.points import read_points as read_points
from .overlay import draw as draw
from .results.circles import Circles as Circles
from .results.detection import Detection as Detection
from .results.ellipses import Ellipses as Ellipses
from .results.hyperplanes import Hyperplanes as Hyperplanes
from .results.lines import Lines as Lines
from .results.plotting import plot as plot
from .results.shapes import Shape as Shape
from .results.shapes import Shapes as Shapes
from .results.spheres import Spheres as Spheres
from .sets.family import Family as Family
from .sets.pairs import Pairs as Pairs

__version__: str
