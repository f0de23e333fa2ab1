from typing import final

from fastpcfg.grammar.compile.chains import Chains
from fastpcfg.grammar.compile.network import Network
from fastpcfg.kernels.chart_reader import Derivations
from fastpcfg.kernels.inputs import Batch

@final
class StateTables:
    def __init__(self, chains: Chains, network: Network, word_first: bool) -> None: ...
    def has_room_for(self, batch: Batch) -> bool: ...

def best_trees(tables: StateTables, batch: Batch) -> Derivations: ...
