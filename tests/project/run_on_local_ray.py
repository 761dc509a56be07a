"""Runs the example on a small Ray of its own, and copies the rows that it wrote to OUTPUT.json.

Usage: run_on_local_ray.py EXAMPLE MODEL CORPUS OUTPUT [OPTION...]
"""

import json
import runpy
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet
import ray

sys.argv = sys.argv[1:]
output = sys.argv[3]
# Ray's sockets are in this folder, and a socket's path must be short.
with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
    ray.init(
        address="local",
        num_cpus=2,
        num_gpus=0,
        resources={"TPU": 0},
        include_dashboard=False,
        object_store_memory=100 << 20,
        _node_ip_address="127.0.0.1",
        _temp_dir=folder,
    )
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    finally:
        ray.shutdown()
rows = pyarrow.parquet.read_table(output).to_pylist()
Path(output + ".json").write_text(json.dumps(rows, default=lambda array: array.tolist()))
