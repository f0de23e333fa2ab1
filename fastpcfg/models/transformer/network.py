"""A pretrained encoder under a classifier of spans and tags, in PyTorch (after Kitaev and Klein 2018)."""

import json
import os
from functools import partial
from typing import Any, Self

import numpy as np
import tokenizers
import torch
import transformers
from torch import Tensor, nn

from fastpcfg.arrays import offsets_of, owners
from fastpcfg.errors import FastpcfgError, ModelError
from fastpcfg.models.encoders.lessons import Inventory
from fastpcfg.models.encoders.pieces import CASES, PieceBatch, PieceReader
from fastpcfg.models.encoders.scorer import EncoderScores, Texts, WordSpans
from fastpcfg.parsing.archive import Archive, require

# Spans of this many words or more share an embedding of their width.
WIDTHS = 48
MAX_WINDOW = 256


class EncoderNetwork(nn.Module):
    """A span is the sum of its width's embedding and of projections of the two words at each of its ends."""

    def __init__(self, encoder: Any, tokenizer: tokenizers.Tokenizer, inventory: Inventory) -> None:
        super().__init__()
        self.encoder, self.tokenizer, self.inventory = encoder, tokenizer, inventory
        self.reader = _reader(tokenizer, encoder.config)
        size = encoder.config.hidden_size
        hidden = size // 2
        self.cases = nn.Parameter(torch.zeros(CASES, encoder.get_input_embeddings().embedding_dim))
        self.ends = nn.Linear(size, 4 * hidden)  # as the word before a span, its first, its last, the next
        self.widths = nn.Parameter(torch.zeros(WIDTHS, hidden))
        self.norm = nn.LayerNorm(hidden)
        self.labels = nn.Linear(hidden, len(inventory.labels))
        self.tags = nn.Linear(size, len(inventory.tags))
        nn.init.constant_(self.labels.bias, -5.0)  # nearly no span has any one label
        encoder.get_input_embeddings().requires_grad_(False)
        self.eval()  # without dropout, which short runs do not need
        if torch.cuda.is_available():
            self.cuda()
        else:  # on sentences, the fused attention's gradient is several times slower
            encoder.set_attn_implementation("eager")

    @classmethod
    def pretrained(cls, name: str, inventory: Inventory, layers: int | None = None) -> Self:
        """On the encoder of this name on the Hugging Face hub, or in this folder; or on its first layers."""
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            if layers:
                config.num_hidden_layers = min(layers, config.num_hidden_layers)
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            encoder = transformers.AutoModel.from_pretrained(
                name, config=config, dtype=torch.float32, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            reason = str(error).partition("\n")[0]
            reason = reason if os.path.isdir(name) else f"it is no folder, and the hub gave nothing: {reason}"
            raise FastpcfgError(f"cannot load the encoder {name}: {reason}") from None
        if config.is_encoder_decoder or not hasattr(tokenizer, "backend_tokenizer"):
            raise FastpcfgError(f"{name} is not a text encoder with a tokenizer.json, such as roberta-base")
        return cls(_without_pooler(encoder), tokenizer.backend_tokenizer, inventory)

    def forward(self, sentences: Texts, spans: WordSpans) -> tuple[Tensor, Tensor]:
        """[span, label] as log odds, and [word, tag] as log probabilities."""
        device = self.cases.device
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
            words = self._encode(self.reader.read(sentences))
            before, first, last, after = self.ends(words).float().chunk(4, -1)
            tags = self.tags(words).float().log_softmax(-1)
            sentence = self._tensor(owners(offsets_of([len(each) for each in sentences])))
            first = first + before.roll(1, 0) * (sentence.diff(prepend=sentence[:1] - 1) == 0)[:, None]
            last = last + after.roll(-1, 0) * (sentence.diff(append=sentence[-1:] + 1) == 0)[:, None]
            hidden = first.index_select(0, self._tensor(spans.first))
            hidden += last.index_select(0, self._tensor(spans.last))
            hidden += self.widths.index_select(
                0, self._tensor(spans.last - spans.first).clamp(max=WIDTHS - 1)
            )
            return self.labels(nn.functional.gelu(self.norm(hidden))).float(), tags

    def scores(self, sentences: Texts, spans: WordSpans) -> EncoderScores:
        with torch.inference_mode():
            return EncoderScores(*(table.cpu().numpy() for table in self(sentences, spans)))

    def _encode(self, batch: PieceBatch) -> Tensor:
        """Each word's last piece's vector. Windows of like size go together, so that little is padding."""
        starts, sizes = batch.window_offsets[:-1], np.diff(batch.window_offsets)
        states: list[Tensor] = []
        rows, left = np.empty(len(batch.pieces), np.int64), np.ones(len(sizes), bool)
        while left.any():
            group = left & (sizes >= 0.75 * sizes[left].max())
            left &= ~group
            steps = np.arange(sizes[group].max())
            real = steps < sizes[group, None]
            places = (starts[group, None] + steps) * real
            rows[places[real]] = sum(len(each) for each in states) + np.flatnonzero(real)
            vectors = self.encoder.get_input_embeddings()(self._tensor(batch.pieces[places]))
            vectors = vectors + nn.functional.embedding(self._tensor(batch.cases[places]), self.cases)
            output = self.encoder(inputs_embeds=vectors, attention_mask=self._tensor(real))
            states.append(output.last_hidden_state.flatten(0, 1))
        return torch.cat(states).index_select(0, self._tensor(rows[batch.last_pieces]))

    def _tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, dtype=torch.int64, device=self.cases.device)

    def to_archive(self) -> Archive:
        """Rounds the weights to 16 bits."""
        config = self.encoder.config.to_dict() | {"_name_or_path": ""}
        archive = Archive(
            {"config": json.dumps(config, sort_keys=True), "tokenizer": self.tokenizer.to_str()},
            {name: weights.detach().half().cpu().numpy() for name, weights in self.named_parameters()},
        )
        archive.put("inventory", self.inventory.to_archive())
        return archive

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        inventory = Inventory.from_archive(archive.part("inventory"))
        try:
            config = transformers.AutoConfig.for_model(**json.loads(archive.value("config", str)))
            tokenizer = tokenizers.Tokenizer.from_str(archive.value("tokenizer", str))
            encoder = transformers.AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
        except Exception as error:  # the tokenizers library raises no narrower class
            raise ModelError(f"its encoder cannot be built: {str(error)[:200]}") from None
        self = cls(_without_pooler(encoder), tokenizer, inventory)
        known = encoder.get_input_embeddings().num_embeddings
        require(max(tokenizer.get_vocab().values()) < known, "its tokenizer does not fit its encoder")
        for name, weights in self.named_parameters():
            weights.data.copy_(torch.tensor(archive.array(name, np.float16, *weights.shape)))
        return self


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies it, which is then about twice as fast."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _without_pooler(encoder: Any) -> Any:
    if getattr(encoder, "pooler", None) is not None:
        encoder.pooler = None
    return encoder


def _reader(tokenizer: tokenizers.Tokenizer, config: Any) -> PieceReader:
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # a user's "[SEP]" is text
    marked = tokenizer.encode("a")
    first, stop = marked.special_tokens_mask.index(0), len(marked) - marked.special_tokens_mask[::-1].index(0)
    # RoBERTa counts two positions that it never uses.
    window = min(MAX_WINDOW, getattr(config, "max_position_embeddings", MAX_WINDOW) - 2)
    return PieceReader(partial(_split, tokenizer), marked.ids[:first], marked.ids[stop:], window)


def _split(tokenizer: tokenizers.Tokenizer, word: str) -> list[int]:
    word = word.encode(errors="replace").decode()  # the library refuses lone surrogates
    return tokenizer.encode(f" {word}", add_special_tokens=False).ids or _split(tokenizer, "?")
