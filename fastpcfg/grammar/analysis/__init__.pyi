from .conditional import conditional_pcfg as conditional_pcfg
from .generation import best_trees as best_trees
from .generation import sample_sentences as sample_sentences
from .generation import sample_trees as sample_trees
from .inspection import Inspection as Inspection
from .inspection import inspect as inspect
from .normal_form import chomsky_normal_form as chomsky_normal_form
from .partition import renormalized as renormalized
