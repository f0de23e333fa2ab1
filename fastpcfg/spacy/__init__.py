"""A spaCy pipeline component. spaCy finds it by its entry point; importing this registers its attributes."""

from fastpcfg.spacy.attributes import NonConstituentError, register_attributes
from fastpcfg.spacy.component import ConstituencyParser

__all__ = ["ConstituencyParser", "NonConstituentError"]

register_attributes()
