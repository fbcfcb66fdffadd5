import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
REFERENCE = ROOT / "data" / "reference" / "handshakes"
REFERENCE_5G = REFERENCE.with_name("handshakes-5g")
BIN = Path(sys.prefix).resolve() / "bin"
