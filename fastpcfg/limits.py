"""Sizes past which input is refused. docs/limits.md gives the reasons."""

SENTENCE_TOKENS = 5_000
CHART_BYTES = 1 << 30
LINE_CHARACTERS = 1 << 24
MODEL_BYTES = 1 << 32
GRAMMAR_BYTES = 1 << 30  # and any other text file that is read whole
RUNNING_SENTENCE_TOKENS = 400  # a longer sentence of running text ends with its line
CYCLE_SYMBOLS = 1_000
PICTURED_CHART_TOKENS = 200
PATTERN_PARTS = 200  # reading a search pattern recurses once for each
PATTERN_CHARACTERS = 1_000_000  # of a pattern in a file, with its macros written out
GENERATED_NODES = 1_000_000
NORMAL_FORM_RULES = 20_000_000
LATENT_CHART_TOKENS = 500
LINEAR_TOKENS = 10_000_000  # in place of SENTENCE_TOKENS, for right- and left-linear grammars
RERANKED_TREES = 1_000
LEXICALIZED_CHART_TOKENS = 250  # a longer sentence gets the tree of the model's plain grammar
LEXICALIZED_CATEGORIES = 4_000
EXPANDED_RULES = 30_000_000  # of a low-rank grammar, for its best trees and their entropy
RANDOM_GRAMMAR_RULES = 5_000_000
WRAPPING_TOKENS = 100  # in place of SENTENCE_TOKENS, for grammars with wrapping auxiliary trees
ELEMENTARY_TREE_DEPTH = 100
LABELS_ON_ONE_SPAN = 4  # each order of them is a path of the marked sentence
PARSED_NODES = 10_000_000
REPEATED_ITEMS = 200_000  # the copies that the {m,n} of one grammar make
