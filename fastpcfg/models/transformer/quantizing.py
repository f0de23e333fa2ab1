"""From a span network in PyTorch to an `ByteEncoder` with 8-bit weights."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fastpcfg.arrays import Singles, ints
from fastpcfg.kernels.vector.layers import aligned_empty
from fastpcfg.models.encoders.encoder import MAX_WEIGHT, OUTPUT_BLOCK, ByteEncoder, Embeddings
from fastpcfg.models.encoders.lessons import SpanLesson
from fastpcfg.models.encoders.scorer import WordSpans
from fastpcfg.models.encoders.word_pieces import WordPieces
from fastpcfg.models.transformer.network import EncoderNetwork
from fastpcfg.parsing.archive import Archive

SAMPLES = 100


def can_quantize(network: EncoderNetwork) -> bool:
    config = network.encoder.config
    return (
        config.model_type in ("bert", "roberta", "xlm-roberta", "camembert")
        and config.hidden_act == "gelu"
        and config.hidden_size % 32 == config.hidden_size % (16 * config.num_attention_heads) == 0
        and config.intermediate_size % 16 == 0
    )


def rounded_embeddings(table: Singles, bits: int) -> Embeddings:
    """To 8 bits or 4. Rounding the result again changes nothing."""
    middle = (2**bits - 1) / 2
    scales = np.abs(table).max(1).clip(1e-12) / np.float32(middle)
    codes, byte = np.rint(table / scales[:, None] + middle).astype(np.uint8), np.arange(256)[:, None]
    if bits == 4:
        codes, byte = codes[:, ::2] << 4 | codes[:, 1::2], np.hstack([byte >> 4, byte & 15])
    return Embeddings(codes, (byte - middle).astype(np.float32), scales)


def quantized(network: EncoderNetwork, sizes: Archive, embedding_bits: int) -> ByteEncoder:
    """`sizes` are its `input_sizes`."""
    reader, embeddings = network.reader, network.encoder.embeddings
    names = {module: name for name, module in network.named_modules()}

    def dense(*linears: nn.Linear, first_scale: float = 1) -> Archive:
        weights, bias = ([_array(getattr(each, part)) for each in linears] for part in ("weight", "bias"))
        weights[0], bias[0] = weights[0] * first_scale, bias[0] * first_scale
        inputs = sizes.array(names[linears[0]], np.float32, linears[0].in_features)
        return _dense(np.concatenate(weights), np.concatenate(bias), inputs.clip(1e-4))

    skipped = getattr(embeddings, "padding_idx", -1) + 1  # RoBERTa's positions start after its padding
    positions = embeddings.position_embeddings.weight[skipped:][: reader.window]
    archive = Archive(
        {"layers": len(network.encoder.encoder.layer)},
        {
            **rounded_embeddings(_array(embeddings.word_embeddings.weight), embedding_bits)._asdict(),
            "positions": _array(positions + embeddings.token_type_embeddings.weight[0]),
            "cases": _array(network.cases),
            "widths": _array(network.widths),
            "opening": ints(reader.opening),
            "closing": ints(reader.closing),
        },
    )
    for number, layer in enumerate(network.encoder.encoder.layer):
        attention, merging = layer.attention.self, layer.attention.output
        part = Archive({"heads": attention.num_attention_heads, "inner": layer.output.dense.in_features})
        scale = attention.attention_head_size**-0.5
        part.put("project", dense(attention.query, attention.key, attention.value, first_scale=scale))
        part.put("merge", dense(merging.dense))
        part.put("first", _norm(merging.LayerNorm))
        part.put("widen", dense(layer.intermediate.dense))
        part.put("narrow", dense(layer.output.dense))
        part.put("second", _norm(layer.output.LayerNorm))
        archive.put(f"layer {number}", part)
    for name in ("ends", "labels", "tags"):
        archive.put(name, dense(getattr(network, name)))
    archive.put("norm", _norm(embeddings.LayerNorm))
    archive.put("span norm", _norm(network.norm))
    archive.put("inventory", network.inventory.to_archive())
    if isinstance(reader.split, WordPieces):
        archive.put("vocabulary", reader.split.to_archive())
    return ByteEncoder(archive, reader)


def input_sizes(network: EncoderNetwork, lessons: Sequence[SpanLesson]) -> Archive:
    """The greatest magnitude of each input of each linear layer, on a sample of the lessons."""
    sizes = Archive()

    def record(name: str, module: nn.Module, inputs: Sequence[Tensor]) -> None:
        greatest = _array(inputs[0].abs().flatten(0, -2).amax(0))
        sizes.arrays[name] = np.maximum(greatest, sizes.arrays.get(name, greatest))

    linears = {name: module for name, module in network.named_modules() if type(module) is nn.Linear}
    hooks = [module.register_forward_pre_hook(partial(record, name)) for name, module in linears.items()]
    for words, *_ in lessons[:: math.ceil(len(lessons) / SAMPLES)]:
        network.scores([words], WordSpans.all_in([len(words)]))
    for hook in hooks:
        hook.remove()
    return sizes


def _dense(weights: Singles, bias: Singles, inputs: Singles) -> Archive:
    # A few inputs are far larger than the rest, so the weights take on half of that (SmoothQuant).
    balance = np.sqrt(np.abs(weights).max(0).clip(1e-4) / inputs)
    padding = -len(bias) % OUTPUT_BLOCK
    weights, bias = np.pad(weights / balance, [(0, padding), (0, 0)]), np.pad(bias, (0, padding))
    scales = np.abs(weights).max(1).clip(1e-12) / MAX_WEIGHT
    codes = np.rint(weights / scales[:, None]).reshape(len(bias) // 16, 16, -1, 4).transpose(0, 2, 1, 3)
    return Archive(arrays={"weights": _aligned(codes), "balance": balance, "scales": scales, "bias": bias})


def _aligned(codes: Singles) -> NDArray[np.int8]:
    """As bytes that start on a cache line, as they do in a model that is read from a file."""
    aligned = aligned_empty(1, codes.size // 4).view(np.int8).reshape(codes.shape)
    aligned[:] = codes
    return aligned


def _norm(norm: nn.LayerNorm) -> Archive:
    return Archive({"epsilon": float(norm.eps)}, {"gain": _array(norm.weight), "bias": _array(norm.bias)})


def _array(tensor: Tensor) -> Singles:
    return tensor.detach().to("cpu", torch.float32).numpy()
