"""The network that a student starts as: a pretrained encoder's first layers, with a vocabulary of its own."""

import json
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from fastpcfg.errors import FastpcfgError
from fastpcfg.models.encoders.lessons import Inventory
from fastpcfg.models.encoders.word_pieces import CONTINUED, WordPieces
from fastpcfg.models.transformer.network import EncoderNetwork
from fastpcfg.models.transformer.quantizing import can_quantize, rounded_embeddings

EMBEDDING_BITS = 4
# A larger vocabulary keeps this many of its pieces, and any others that the text has.
KEPT_PIECES = 32_000
_WORD_START = "▁"  # as SentencePiece marks it


def new_student(encoder: str, layers: int, inventory: Inventory, words: Iterable[str]) -> EncoderNetwork:
    """It learns with the word pieces and the rounded embeddings that it will parse with."""
    network = EncoderNetwork.pretrained(encoder, inventory, layers)
    rows = _pieces(network)
    if not (can_quantize(network) and rows):
        raise FastpcfgError(
            f"{encoder} cannot be a student: that takes a BERT or XLM-RoBERTa encoder with WordPiece or "
            "SentencePiece, such as bert-base-multilingual-cased"
        )
    cased = network.reader.split("A") != network.reader.split("a")
    pieces, markers = list(rows), [*network.reader.opening, *network.reader.closing]
    reader = replace(network.reader, split=WordPieces(pieces, cased))
    used = {piece for pieces, _ in reader.spelled(words) for piece in pieces}
    kept = [
        piece for at, piece in enumerate(pieces) if at < KEPT_PIECES or at in used or rows[piece] in markers
    ]

    kept_rows = [rows[piece] for piece in kept]
    table = network.encoder.get_input_embeddings().weight
    rounded = rounded_embeddings(table[kept_rows].cpu().numpy(), EMBEDDING_BITS).of(
        np.arange(len(kept), dtype=np.int32)
    )
    table.data = table.new_tensor(rounded)
    opening, closing = ([kept_rows.index(row) for row in rows] for rows in (reader.opening, reader.closing))
    network.reader = replace(reader, split=WordPieces(kept, cased), opening=opening, closing=closing)
    return network


def _pieces(network: EncoderNetwork) -> dict[str, int]:
    """Each piece's row of the embeddings, the unknown piece first, or nothing for another tokenizer."""
    model = json.loads(network.tokenizer.to_str())["model"]
    if model["type"] == "WordPiece":
        unknown, rows = model["vocab"][model["unk_token"]], model["vocab"]
    elif model["type"] == "Unigram":
        unknown, rows = model["unk_id"], {}
        for row, (piece, _) in enumerate(model["vocab"]):
            rows[piece[1:] if piece.startswith(_WORD_START) else CONTINUED + piece] = row
    else:
        return {}
    order = sorted(rows, key=lambda piece: (rows[piece] != unknown, rows[piece]))
    return {piece: rows[piece] for piece in order if piece and not piece.startswith("[unused")}
