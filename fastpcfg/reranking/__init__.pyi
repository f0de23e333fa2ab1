from .lists import read_lists as read_lists
from .loading import load_reranker as load_reranker
from .model import RerankedModel as RerankedModel
from .oracle import oracle_trees as oracle_trees
from .reranker import Reranker as Reranker
from .training import train_reranked as train_reranked
from .training import train_reranker as train_reranker
