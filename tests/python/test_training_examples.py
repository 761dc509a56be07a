"""examples/train_digits.py and examples/finetune_lora.py."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
import weft
from PIL import Image

EXAMPLES = Path(__file__).parents[2] / "examples"
BASE = "distilbert/distilgpt2"
SAYING = "The weft crosses the warp, and the loom hums in the attic."


def shows_a_curve(path):
    pixels = np.asarray(Image.open(path).convert("RGB")).astype(int)
    return np.count_nonzero(pixels[..., 2] > pixels[..., 0] + 100) > 200


@pytest.mark.long_on("vulkan", "webgpu")
def test_digits_reach_97_percent(device, tmp_path):
    command = [sys.executable, EXAMPLES / "train_digits.py", "--device", device.id]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert float(re.match(r"([\d.]+)% right on 450 held-out", done.stdout)[1]) >= 97
    assert "210/210" in done.stderr
    assert shows_a_curve(tmp_path / "digits.png")


@pytest.mark.hub
@pytest.mark.long_on("vulkan", "webgpu")
def test_lora_merges_into_a_model_that_weft_and_transformers_load(device, build, tmp_path):
    text, folder = tmp_path / "sayings.txt", tmp_path / "tuned"
    text.write_text(SAYING)
    options = ["--steps=5", "--batch=1", "--length=14", "--lr=3e-3", f"--device={device.id}"]
    main = runpy.run_path(EXAMPLES / "finetune_lora.py")["main"]
    adapted = main([str(text), str(folder), *options])
    assert shows_a_curve(folder / "loss.png")

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    ids = torch.tensor([tokenizer.encode(SAYING)])
    wanted = np.asarray(adapted(weft.asarray(ids, device=device)))[0]
    base, merged = map(transformers.AutoModelForCausalLM.from_pretrained, (BASE, folder))
    with torch.no_grad():
        before, after = base(ids, labels=ids), merged(ids, labels=ids)
        greedy = merged.generate(ids[:, :3], max_new_tokens=6, do_sample=False)[0, 3:]
    assert after.loss < before.loss - 1
    tolerance = 1e-4 * np.abs(wanted).max()
    np.testing.assert_allclose(after.logits[0], wanted, rtol=0, atol=tolerance)

    loaded = weft.LanguageModel.from_pretrained(folder, device=device, dtype="float32")
    np.testing.assert_allclose(loaded.forward(ids[0].tolist()), wanted, atol=tolerance)
    command = [build / "weft", "generate", folder, tokenizer.decode(ids[0, :3])]
    command += ["--device", device.id, "--dtype", "f32", "--temperature", "0", "--max-tokens", "6"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=True)
    assert tokenizer.decode(greedy) in done.stdout
