import subprocess
import sys
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet

from support import needs

ROOT = Path(__file__).parents[2]


def test_shipped_descriptor_set_is_up_to_date(tmp_path):
    needs.module("grpc_tools")
    fresh, shipped = tmp_path / "fresh", ROOT / "src/tfrkit/_records/protos/compiled.binpb"
    subprocess.run([sys.executable, ROOT / "scripts/compile_protos.py", fresh], check=True)
    parse = FileDescriptorSet.FromString
    assert parse(shipped.read_bytes()) == parse(fresh.read_bytes())
