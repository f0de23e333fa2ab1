from .adjoining.grammar import TreeGrammar as TreeGrammar
from .grammar import Grammar as Grammar
from .hmm import HMM as HMM
from .rules import Rule as Rule
from .rules import Terminal as Terminal
from .table import RuleTable as RuleTable
