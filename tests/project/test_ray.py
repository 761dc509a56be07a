"""examples/embed_with_ray.py, in an environment that has Ray and NumPy, but no PyTorch."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import torch
from chosen_devices import DEVICES

ROOT = Path(__file__).parents[2]


def local_environment(build, home):
    # Without this file Ray asks cloud metadata servers where it runs, usage statistics or not.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return {name: value for name, value in os.environ.items() if not name.startswith("RAY_")} | {
        "HOME": str(home),
        "PYTHONPATH": str(build / "python"),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, it keeps Ray on the loopback.
        "RAY_USAGE_STATS_ENABLED": "0",
    }


def test_each_device_embeds_a_share_as_transformers_does(build, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/python")
    from encoder_checkpoints import VOCABULARY, encode, mean_embeddings, save_text_model

    reference = save_text_model(tmp_path / "bert", "bert")
    words = [word for word in VOCABULARY if word.isalpha()]
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(words, rng.integers(1, 7))) for _ in range(30)]
    (tmp_path / "corpus.txt").write_text("\n".join(texts))

    python = ROOT / ".deps/ray/bin/python"
    scripts = [Path(__file__).with_name("run_on_local_ray.py"), ROOT / "examples/embed_with_ray.py"]
    paths = [tmp_path / name for name in ("bert", "corpus.txt", "out")]
    options = [f"--device={device}" for device in DEVICES]
    environment = local_environment(build, tmp_path)
    subprocess.run([python, *scripts, *paths, *options], env=environment, timeout=900, check=True)

    rows = json.loads((tmp_path / "out.json").read_text())
    assert sorted(row["text"] for row in rows) == sorted(texts)
    assert {row["device"].split(":")[0] for row in rows} == {name.split(":")[0] for name in DEVICES}
    with torch.no_grad():
        expected = mean_embeddings(reference, encode([row["text"] for row in rows]))
    np.testing.assert_allclose([row["embedding"] for row in rows], expected, atol=2e-5)
