"""Folders that hold a tiny random encoder, as the Hugging Face libraries save one."""

import atexit
import functools
import shutil
import string
import tempfile
from importlib.util import find_spec

import pytest

HAS_TORCH = bool(find_spec("torch") and find_spec("transformers"))
needs_torch = pytest.mark.skipif(not HAS_TORCH, reason="needs the extra `transformer`")

if HAS_TORCH:
    import tokenizers

WINDOW = 32
LETTERS = [*string.ascii_lowercase, *string.digits, *string.punctuation]
WORDS, ENDINGS = ["the", "in", "with"], ["tion", "ized", "ous", "ly"]


def word_piece():
    pieces = ["[PAD]", "[unused0]", "[UNK]", "[CLS]", "[SEP]", *WORDS, *LETTERS]
    pieces += [f"##{piece}" for piece in LETTERS + ENDINGS]
    tokenizer = tokenizers.BertWordPieceTokenizer({piece: at for at, piece in enumerate(pieces)})
    return tokenizers.Tokenizer.from_str(tokenizer.to_str())


def sentence_piece():
    pieces = [
        "<s>",
        "<pad>",
        "</s>",
        "<unk>",
        "▁",
        *LETTERS,
        *ENDINGS,
        *(f"▁{each}" for each in WORDS + LETTERS),
    ]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    tokenizer.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    return tokenizer


@functools.cache
def encoder_folder(design="bert"):
    """`design` is bert, xlm-roberta, or electra, which has no 8-bit form."""
    # These take seconds to import, and most users of this module never get here.
    import torch
    import transformers

    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    tokenizer = sentence_piece() if design == "xlm-roberta" else word_piece()
    config = transformers.AutoConfig.for_model(
        design,
        vocab_size=tokenizer.get_vocab_size(),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=48,
        max_position_embeddings=WINDOW + 2,
        initializer_range=0.15,
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    return folder
