from .engine import Engine as Engine
from .model import GrammarModel as GrammarModel
