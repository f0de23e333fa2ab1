from .agenda import astar as astar
from .agenda import best_first as best_first
from .agenda import uniform_cost as uniform_cost
from .beam import Beam as Beam
from .coarse_to_fine import CoarseToFine as CoarseToFine
from .retries import or_exact as or_exact
from .retries import widening as widening
from .two_pass import two_passes as two_passes
