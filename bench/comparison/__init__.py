"""The parts of compare.py and report.py."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# In an unpacked bundle, or in a checkout.
BUILT = ROOT / "bin" if (ROOT / "bin" / "weft").exists() else ROOT / "build"

# Last, so that an installed package comes first.
sys.path.append(str(BUILT / "python"))

# Libraries ask for CUDA as they are imported. Asked the usual way, it is lost to forked processes.
os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
