import subprocess
import sys
from pathlib import Path

import pytest

CHECKER = Path(__file__).parents[2] / "scripts" / "check_layers.py"


def check(root, path, line):
    headers = ["core/os.h", "graph/node.h", "plan/plan.h", "text/bpe.h", "ops/front_end.h"]
    for name in [*(f"src/{header}" for header in headers), path]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"\n{line}\n" if name == path else "")
    return subprocess.run([sys.executable, CHECKER, root], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("src/plan/a.cpp", '#include "graph/node.h"'),
        ("src/models/a.cpp", '#include "text/bpe.h"'),
        ("src/models/a.cpp", '#include "weft/array.h"'),
        ("python/src/a.cpp", '#include "ops/front_end.h"'),
        ("src/core/a.cpp", "#include <unistd.h>"),
        ("include/weft/a.h", "#include <string_view>"),
        ("include/weft/interop/a.h", "#include <vulkan/vulkan.h>"),
    ],
)
def test_allowed_include_passes(tmp_path, path, line):
    result = check(tmp_path, path, line)
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("src/graph/a.cpp", '#include "plan/plan.h"'),
        ("src/graph/a.cpp", '#include "../plan/plan.h"'),
        ("src/backend/cpu/a.h", "#  include <graph/node.h>"),
        ("src/models/a.cpp", '#include "graph/node.h"'),
        ("cli/a.cpp", '#include "src/plan/plan.h"'),
        ("cli/a.cpp", '#include "ops/front_end.h"'),
        ("python/src/a.cpp", '#include "plan/plan.h"'),
        ("src/io/a.cpp", "#include <sys/mman.h>"),
        ("include/weft/a.h", '#include "core/os.h"'),
        ("include/weft/interop/a.h", '#include "core/os.h"'),
        ("include/weft/a.h", "#include <vulkan/vulkan.h>"),
    ],
)
def test_forbidden_include_fails_with_its_line(tmp_path, path, line):
    result = check(tmp_path, path, line)
    assert result.returncode == 1
    assert result.stdout.startswith(f"{path}:2: ")


def test_folder_without_a_layer_fails(tmp_path):
    result = check(tmp_path, "src/extra/a.cpp", "")
    assert result.returncode == 1
    assert "src/extra" in result.stdout
