"""A latent model whose forest a fine-tuned pretrained encoder scores."""

from typing import Self

from fastpcfg.models.encoders.model import EncoderModel
from fastpcfg.models.latent.model import LatentModel
from fastpcfg.models.transformer.network import EncoderNetwork
from fastpcfg.models.transformer.quantizing import can_quantize, quantized
from fastpcfg.parsing.archive import Archive


class TransformerModel(EncoderModel):
    """Without a GPU, an encoder of BERT's design parses with 8-bit weights, several times as fast."""

    kind = "transformer"
    breadth = 1.4

    def __init__(self, base: LatentModel, saved_network: Archive, input_sizes: Archive) -> None:
        network = EncoderNetwork.from_archive(saved_network)
        self._saved_network, self._input_sizes = saved_network, input_sizes
        in_bytes = can_quantize(network) and network.cases.is_cpu
        super().__init__(base, quantized(network, input_sizes, embedding_bits=8) if in_bytes else network)

    def to_archive(self) -> Archive:
        archive = Archive()
        archive.put("base", self.base.to_archive())
        archive.put("network", self._saved_network)
        archive.put("input sizes", self._input_sizes)
        return archive

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        base = LatentModel.from_archive(archive.part("base"))
        return cls(base, archive.part("network"), archive.part("input sizes"))
