"""Makes and reads the shard sets that writing jobs are tested on."""

from support.examples import example
from support.records import unframe, write_bytes
from support.tfds import write_tfds


def numbered_rows(count):
    return [{"id": [f"{number:06}"]} for number in range(count)]


def numbered(count):
    """Examples of one size, each different."""
    return list(map(example, numbered_rows(count)))


def shard_payloads(folder, pattern="[!.]*"):
    return [unframe(path.read_bytes()) for path in sorted(folder.glob(pattern))]


def invert(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0xFF
    return write_bytes(path, data)


def write_splits(folder):
    """A TFDS folder: `train` has two shards of ten numbered records, and `test` two of five."""
    splits = {"train": numbered_rows(10) * 2, "test": numbered_rows(5) * 2}
    return write_tfds(folder, None, splits, name="d", shards=2)


def small_disk():
    """For `preexec_fn`: writes that would take a file past 100 kB fail."""
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
