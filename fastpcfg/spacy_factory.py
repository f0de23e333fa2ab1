"""The entry point that spaCy imports for every pipeline, so it does nothing until the component is added."""

from typing import Any

from spacy.language import Language


@Language.factory(
    "fastpcfg",
    default_config={"model": None, "search": None, "threads": 1, "ud": False},
    requires=["doc.sents"],
)
def make_component(
    nlp: Language, name: str, model: str | None, search: str | None, threads: int, ud: bool
) -> Any:
    from fastpcfg.spacy import ConstituencyParser

    component = ConstituencyParser(model, search, threads, name, ud)
    component.set_error_handler(nlp.default_error_handler)
    return component
