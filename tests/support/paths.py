import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
REFERENCE = ROOT / "data" / "reference" / "handshakes"
REFERENCE_5G = REFERENCE.with_name("handshakes-5g")
FORMAT_2 = DATA / "format-2"
BIN = Path(sys.prefix).resolve() / "bin"
