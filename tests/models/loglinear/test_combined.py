import numpy as np
import pytest
from latent_models import toy_model
from toy_treebank import toy_trees

import fastpcfg
from fastpcfg.models.combined.model import CombinedModel

TOKENS = ["Bo", "fized", "a", "ktion", "in", "Ka"]


def test_the_loglinear_model_moves_the_posteriors_its_own_way_and_may_prune():
    """It has never seen a noun phrase inside another."""
    trees = [tree for tree in toy_trees(150) if "(NP (NP" not in str(tree)]
    combined = CombinedModel(toy_model(), fastpcfg.train(trees, "loglinear", passes=1))
    alone, together = (
        fastpcfg.Parser(model).chart(TOKENS).marginal("NP", 2, 6) for model in (toy_model(), combined)
    )
    assert 0 < together < alone / 1.2
    for prune in False, True:
        parses = combined.kbest([fastpcfg.Sentence(TOKENS)], 100, prune=prune)[0]
        assert any(("NP", 2, 6) in parse.tree.spans() for parse in parses) != prune


def test_it_is_one_file_that_answers_as_a_latent_model_does(tmp_path):
    model = fastpcfg.train(toy_trees(100), "combined", grammars=1, passes=5)
    model.save(tmp_path / "model")
    parser = fastpcfg.load(tmp_path / "model")
    assert parser.model.kind == "combined"
    assert parser.parse(TOKENS) == fastpcfg.Parser(model).parse(TOKENS)
    assert ("NP", 2, 6) in parser.parse(TOKENS, require=[("NP", 2, 6)]).tree.spans()
    assert parser.logprobs([TOKENS])[0] == pytest.approx(-np.log(2) * sum(parser.surprisal(TOKENS)), abs=0.1)
