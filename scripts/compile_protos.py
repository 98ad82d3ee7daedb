"""Rebuilds the descriptor set that ships in the package. Run it after editing a .proto file.

Usage: python scripts/compile_protos.py [OUTPUT]
"""

import subprocess
import sys
from pathlib import Path

PROTOS = Path(__file__).resolve().parents[1] / "src/tfrkit/_records/protos"

if __name__ == "__main__":
    output = Path(sys.argv[1]).resolve() if sys.argv[1:] else PROTOS / "compiled.binpb"
    sources = sorted(path.name for path in PROTOS.glob("*.proto"))
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", f"--descriptor_set_out={output}"]
    sys.exit(subprocess.run([*protoc, *sources], cwd=PROTOS).returncode)
