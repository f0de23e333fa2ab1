from .adjoining.grammar import TreeGrammar as TreeGrammar
from .characters import CharacterClass as CharacterClass
from .grammar import Grammar as Grammar
from .hmm import HMM as HMM
from .rules import Hidden as Hidden
from .rules import Rule as Rule
from .rules import Terminal as Terminal
from .table import RuleTable as RuleTable
