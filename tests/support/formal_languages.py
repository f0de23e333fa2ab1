"""Grammars with few parses, and long texts for them."""

import json
import random
import string

from fastpcfg import Grammar
from fastpcfg.grammar.rules import Rule, Terminal

JSON = """
value -> object | array | 'STRING' | 'NUMBER' | 'true' | 'false' | 'null'
object -> '{' '}' | '{' members '}'
pair -> 'STRING' ':' value
array -> '[' ']' | '[' elements ']'
"""
JSON_LISTS = {
    "left": "members -> pair | members ',' pair\nelements -> value | elements ',' value",
    "right": "members -> pair | pair ',' members\nelements -> value | value ',' elements",
}
ARITHMETIC = {
    "left": "E -> E '+' T | T\nT -> T '*' F | F\nF -> '(' E ')' | 'n'",
    "right": "E -> T '+' E | T\nT -> F '*' T | F\nF -> '(' E ')' | 'n'",
}
# One word of lookahead does not say where A ends.
TWO_AHEAD = "S -> A 'a' 'b'\nA -> 'a' A | 'a'"
# The language of `character_json`, with strings and numbers as lexemes, which llguidance is quickest with.
JSON_FOR_LLGUIDANCE = r"""
start: value
value: object | array | STRING | NUMBER | "true" | "false" | "null"
object: "{" "}" | "{" pair ("," " "? pair)* "}"
pair: STRING ":" " "? value
array: "[" "]" | "[" value ("," " "? value)* "]"
STRING: /"[ !#-\[\]-~]*"/
NUMBER: /-?[0-9]+(\.[0-9]+)?/
"""
WORDS = [
    "the",
    "name",
    "of",
    "each",
    "item",
    "is",
    "given",
    "with",
    "its",
    "price",
    "and",
    "a",
    "short",
    "note",
    "on",
    "where",
    "it",
    "came",
    "from",
]


def json_grammar(recursion="left"):
    return Grammar.from_string(JSON + JSON_LISTS[recursion])


def json_value(rng, depth=0):
    kind = rng.random()
    if depth == 0 or (depth < 4 and kind < 0.15):
        return {rng.choice(WORDS): json_value(rng, depth + 1) for _ in range(rng.randint(1, 6))}
    if depth < 4 and kind < 0.3:
        return [json_value(rng, depth + 1) for _ in range(rng.randint(0, 5))]
    if kind < 0.7:
        return " ".join(rng.choices(WORDS, k=rng.randint(1, 5)))
    return rng.choice([rng.randint(0, 9999), round(rng.uniform(-9, 9), 2), True, False, None])


def tokens_of(value):
    if not isinstance(value, dict | list):
        return [
            "STRING" if type(value) is str else "NUMBER" if type(value) in (int, float) else json.dumps(value)
        ]
    is_list = isinstance(value, list)
    parts = (
        map(tokens_of, value) if is_list else (["STRING", ":", *tokens_of(item)] for item in value.values())
    )
    inner = [token for part in parts for token in (",", *part)][1:]
    return ["[", *inner, "]"] if is_list else ["{", *inner, "}"]


def json_records(size, measure):
    rng, records = random.Random(0), []
    while size > 0:
        records.append(json_value(rng))
        size -= len(measure(records[-1])) + 1
    return records


def json_tokens(count):
    return tokens_of(json_records(count, tokens_of))


def json_text(length):
    return json.dumps(json_records(length, json.dumps))


def arithmetic_tokens(count):
    rng, tokens = random.Random(0), ["n"]
    while len(tokens) < count:
        tokens += [rng.choice("+*"), *rng.choice(["n", "n", "(n+n)", "(n*(n+n))"])]
    return tokens


def character_json():
    """A tight PCFG for JSON in printable ASCII, with one optional space after a comma or colon."""

    def one_of(symbol, characters):
        return [Rule(symbol, (Terminal(character),), 1) for character in characters]

    text = """
    value -> object [1] | array [1] | string [4] | number [2]
    value -> 't' 'r' 'u' 'e' [1] | 'f' 'a' 'l' 's' 'e' [1] | 'n' 'u' 'l' 'l' [1]
    object -> '{' '}' [1] | '{' members '}' [4]
    members -> pair [1] | members ',' space pair [1]
    pair -> string ':' space value [1]
    array -> '[' ']' [1] | '[' elements ']' [4]
    elements -> value [1] | elements ',' space value [1]
    space -> ' ' [1] | [1]
    string -> '"' characters '"' [1]
    characters -> characters character [9] | [1]
    number -> integer [1] | integer '.' digits [1]
    integer -> digits [3] | '-' digits [1]
    digits -> digit [1] | digits digit [1]
    """
    plain = set(string.ascii_letters + string.digits + string.punctuation + " ") - set('"\\')
    rules = [*Grammar.from_string(text, weighted=True).rules, *one_of("character", sorted(plain))]
    return Grammar(rules + one_of("digit", string.digits), weighted=True).normalized()


def in_lark(grammar):
    """The same rules for Lark, with each word as a literal."""
    sides = {}
    for lhs, rhs, _ in grammar.rules:
        items = (json.dumps(item.word) if isinstance(item, Terminal) else item.lower() for item in rhs)
        sides.setdefault(lhs.lower(), []).append(" ".join(items))
    lines = (f"{lhs}: {' | '.join(options)}" for lhs, options in sides.items())
    return "\n".join([f"start: {grammar.start.lower()}", *lines])


def lark_python():
    """Lark's Earley parser for its Python grammar, and the same rules over the types of its tokens."""
    from lark import Lark
    from lark.indenter import PythonIndenter

    options = {"postlex": PythonIndenter(), "start": "file_input", "parser": "earley", "lexer": "basic"}
    peer = Lark.open_from_package("lark", "python.lark", ["grammars"], **options)
    rules = [
        Rule(
            str(rule.origin.name),
            tuple(Terminal(s.name) if s.is_term else str(s.name) for s in rule.expansion),
        )
        for rule in peer.rules
    ]
    return peer, Grammar(rules, start="file_input")
