"""Grammatical relations between words, read from the dependencies of a Penn-style tree."""

from collections import defaultdict
from collections.abc import Hashable

from fastpcfg.trees.dependencies import Dependency, dependencies
from fastpcfg.trees.heads import HeadRules, category
from fastpcfg.trees.tree import Tree

RELATIONS = ("subject", "object", "dependent")
_CLAUSES = ("S", "SQ", "SINV")
_VERBS = ("VB", "MD", "TO", "BES", "HVS")
_NOT_ARGUMENTS = {"ADV", "DIR", "EXT", "LOC", "MNR", "PRD", "TMP", "TPC", "VOC"}


def related(tree: Tree, relation: str, heads: HeadRules) -> list[tuple[int, int]]:
    """The (dependent, head) token offsets in one of RELATIONS, or of a type such as S/VP/NP."""
    links = dependencies(tree, heads)
    if relation in ("subject", "object"):
        return _Clauses(links).arguments(relation)
    return [
        (position, link.head)
        for position, link in enumerate(links)
        if link.head is not None
        and link.labels
        and (relation in ("dependent", link.type) or relation == "/".join(map(category, link.labels)))
    ]


def _function_tags(label: Hashable) -> set[str]:
    return set(str(label).split("-")[1:])


class _Clauses:
    def __init__(self, links: list[Dependency]) -> None:
        self.links = links
        # For each head word: its dependents, with the parent's category and the dependent's label.
        self.below: dict[int, list[tuple[int, str, Hashable]]] = defaultdict(list)
        for position, link in enumerate(links):
            if link.head is not None and link.labels:
                self.below[link.head].append((position, category(link.labels[0]), link.labels[2]))

    def arguments(self, relation: str) -> list[tuple[int, int]]:
        find = self.subjects if relation == "subject" else self.objects
        return [
            (noun, verb)
            for head in list(self.below)
            for argument in find(head)
            for verb in self.verb_group(head, relation == "subject")
            for noun in self.conjuncts(argument)
            if self.links[noun].tag != "-NONE-"
        ]

    def noun_phrases(self, head: int, parents: tuple[str, ...]) -> list[int]:
        return [
            position
            for position, parent, label in self.below[head]
            if parent in parents and category(label) == "NP" and not _function_tags(label) & _NOT_ARGUMENTS
        ]

    def subjects(self, verb: int) -> list[int]:
        """Those marked SBJ; else the NP after an inverted verb, or the last one before the verb."""
        if marked := [position for position, _, label in self.below[verb] if "SBJ" in _function_tags(label)]:
            return marked
        if not str(self.links[verb].tag).startswith(_VERBS):
            return []
        inverted = [position for position in self.noun_phrases(verb, _CLAUSES[1:]) if position > verb]
        return (
            inverted[:1]
            or [position for position in self.noun_phrases(verb, _CLAUSES) if position < verb][-1:]
        )

    def objects(self, verb: int) -> list[int]:
        return [position for position in self.noun_phrases(verb, ("VP",)) if position > verb]

    def verb_group(self, head: int, with_phrases: bool) -> list[int]:
        """A verb and those conjoined with it; `with_phrases` adds the verb phrases below, as after `has`."""
        verbs = [head]
        for verb in verbs:
            verbs += [
                position
                for position, parent, label in self.below[verb]
                if (parent == "VP" and str(label).startswith("VB"))
                or (with_phrases and parent in ("VP", *_CLAUSES[1:]) and category(label) == "VP")
            ]
        return verbs

    def conjuncts(self, noun: int) -> list[int]:
        after = [
            (position, category(label))
            for position, parent, label in self.below[noun]
            if parent == "NP" and position > noun
        ]
        if not any(label in ("CC", "CONJP") for _, label in after):
            return [noun]
        return [noun, *(position for position, label in after if label.startswith(("N", "PRP")))]
