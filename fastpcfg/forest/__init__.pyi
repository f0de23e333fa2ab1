from .decoder import ForestDecoder as ForestDecoder
from .decoder import ForestOptions as ForestOptions
from .forest import Forest as Forest
from .hypergraph import Brackets as Brackets
from .model import PrunedModel as PrunedModel
from .scorer import SpanScorer as SpanScorer
