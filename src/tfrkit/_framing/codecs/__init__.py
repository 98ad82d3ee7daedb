"""The table of codecs."""

from tfrkit._framing.codecs.base import Codec
from tfrkit._framing.codecs.deflate import Gzip, Zlib

CODECS: dict[str, Codec] = {codec.name: codec for codec in (Gzip(), Zlib())}
