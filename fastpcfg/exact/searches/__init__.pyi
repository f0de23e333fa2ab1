from .agenda import astar as astar
from .agenda import best_first as best_first
from .agenda import uniform_cost as uniform_cost
from .pruned import Beam as Beam
from .pruned import CoarseToFine as CoarseToFine
from .retries import or_exact as or_exact
from .two_pass import two_passes as two_passes
