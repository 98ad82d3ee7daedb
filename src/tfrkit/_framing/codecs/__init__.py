"""The table of codecs, in the order in which they are tried."""

from tfrkit._framing.codecs.base import Codec
from tfrkit._framing.codecs.bzip2 import Bzip2
from tfrkit._framing.codecs.deflate import Gzip, Zlib
from tfrkit._framing.codecs.snappy import HadoopSnappy, Snappy
from tfrkit._framing.codecs.xz import Xz
from tfrkit._framing.codecs.zstd import Zstd

CODECS: dict[str, Codec] = {
    codec.name: codec
    for codec in (
        Gzip(),
        Zstd(),
        Bzip2(),
        Xz(),
        Zlib(),
        HadoopSnappy(),
        Snappy(),
    )
}
