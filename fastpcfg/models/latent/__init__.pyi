from .given_trees import TreeReader as TreeReader
from .language_model import LatentLanguageModel as LatentLanguageModel
