from .documents.sources import read_documents as read_documents
from .earley.state import State as State
from .earley.vocabulary import Vocabulary as Vocabulary
from .errors import FastpcfgError as FastpcfgError
from .evaluation.parseval import evaluate as evaluate
from .grammar.adjoining.grammar import TreeGrammar as TreeGrammar
from .grammar.grammar import Grammar as Grammar
from .grammar.rules import Rule as Rule
from .grammar.rules import Terminal as Terminal
from .models.kinds import train as train
from .parser import Parser as Parser
from .parser import load as load
from .parsing.chart import Chart as Chart
from .parsing.parse import Parse as Parse
from .parsing.sentence import Lattice as Lattice
from .parsing.sentence import Sentence as Sentence
from .training.em import em as em
from .trees.brackets import read_trees as read_trees
from .trees.cleaning import read_treebank as read_treebank
from .trees.tree import Tree as Tree

__version__: str
