"""A latent model and a small 8-bit encoder, both taught by another model."""

from typing import Self

from fastpcfg.models.encoders.encoder import ByteEncoder
from fastpcfg.models.encoders.model import EncoderModel
from fastpcfg.models.latent.model import LatentModel
from fastpcfg.parsing.archive import Archive


class DistilledModel(EncoderModel):
    kind = "distilled"
    breadth = 1.1
    scorer: ByteEncoder

    def to_archive(self) -> Archive:
        archive = Archive()
        archive.put("base", self.base.to_archive())
        archive.put("encoder", self.scorer.archive)
        return archive

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        base = LatentModel.from_archive(archive.part("base"))
        return cls(base, ByteEncoder.from_archive(archive.part("encoder")))
