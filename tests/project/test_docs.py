"""The examples in the README and in docs/ run, and their links lead somewhere."""

import functools
import json
import os
import re
import shlex
import subprocess
import sys

import pytest
from chosen_devices import DEVICES
from pages import BLOCK, DOCS, PAGES, ROOT, blocks, first_block

SMALL_MODELS = {"openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"}
INCLUDE = re.compile(r"^#include .*", re.MULTILINE)


def run(command, folder, **variables):
    environment = os.environ | {"WEFT_DEVICE": "cpu"} | variables
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def statements(page):
    """Each block is a scope inside the last one, so it may use earlier names or hide them."""
    scopes = [
        f'{{\n#line {line} "{page.name}"\n' + INCLUDE.sub("", code).replace("int main()", "")
        for line, code in blocks(page, "cpp")
    ]
    return "".join(scopes) + "}" * len(scopes)


def program_source():
    """One program for all pages, which runs the one that its argument names."""
    code = "".join(code for page in PAGES for _, code in blocks(page, "cpp"))
    lines = ["#include <weft/weft.h>", "#include <iostream>", *INCLUDE.findall(code)]
    lines.append("int main(int, char** argv) {")
    for page in PAGES:
        lines.append(f'if (argv[1] == std::string("{page.name}")) {{ {statements(page)} }} else')
    return "\n".join([*lines, "return 1;", "}"])


@pytest.fixture(scope="module")
def program(build, tmp_path_factory):
    """Compiled as the examples are, and linked to the shared library."""
    entries = json.loads((build / "compile_commands.json").read_text())
    (example,) = (entry for entry in entries if entry["file"].endswith("examples/arrays.cpp"))
    words = shlex.split(example["command"])
    compiler = [*words[: words.index("-o")], "-O0", "-Wno-unused"]
    library = [f"-L{build}", "-lweft", f"-Wl,-rpath,{build}", "-Wl,--allow-shlib-undefined"]

    folder = tmp_path_factory.mktemp("docs")
    (folder / "pages.cpp").write_text(program_source())
    run([*compiler, "pages.cpp", "-o", "pages", *library], folder)
    return folder / "pages"


@pytest.mark.hub
@pytest.mark.parametrize("page", [page.name for page in PAGES if blocks(page, "cpp")])
def test_cpp_blocks_run(program, page, tmp_path):
    assert "VUID-" not in run([program, page], tmp_path)


@pytest.mark.parametrize("device", ["vulkan", "webgpu"])
@pytest.mark.on_both_gpus
def test_kernel_tutorial_runs_in_cpp(program, device, tmp_path):
    assert "VUID-" not in run([program, "kernels.md"], tmp_path, WEFT_DEVICE=device)


def python_source(page):
    """The page's blocks, each at its own line, so that a traceback points into the page."""
    source = ""
    for line, code in blocks(page, "python"):
        source += "\n" * (line - 1 - source.count("\n")) + code
    return source


@pytest.mark.hub
def test_python_blocks_run(build, tmp_path):
    """One process runs them all, because importing PyTorch takes seconds."""
    pages = (f"compile({python_source(page)!r}, {str(page)!r}, 'exec')" for page in PAGES)
    script = "".join(f"exec({page}, {{'__name__': '__main__'}})\n" for page in pages)
    (tmp_path / "pages.py").write_text(script)
    output = run([sys.executable, "pages.py"], tmp_path, PYTHONPATH=str(build / "python"))
    assert "VUID-" not in output


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.on_both_gpus
def test_kernel_tutorial_runs_in_python(build, device, tmp_path):
    (tmp_path / "tutorial.py").write_text(python_source(DOCS / "kernels.md"))
    variables = {"WEFT_DEVICE": device, "PYTHONPATH": str(build / "python")}
    assert "VUID-" not in run([sys.executable, "tutorial.py"], tmp_path, **variables)


def test_python_start_prints_what_it_says(build, tmp_path):
    (tmp_path / "main.py").write_text(first_block("start-python.md", "python"))
    printed = run([sys.executable, "main.py"], tmp_path, PYTHONPATH=str(build / "python"))
    assert printed == first_block("start-python.md", "text")


def is_cheap(arguments):
    if arguments[0] == "generate":
        return bool(SMALL_MODELS & set(arguments)) and "--device" not in arguments
    return arguments[0] == "devices"


def cheap_commands():
    """The arguments of the `weft` lines in shell blocks."""
    shell = "".join(code for page in PAGES for _, code in blocks(page, "sh"))
    lines = re.findall(r"^(?:\S*/)?weft (.+)", shell.replace("\\\n", ""), re.MULTILINE)
    return list(filter(is_cheap, (shlex.split(line, comments=True) for line in lines)))


@pytest.mark.hub
@pytest.mark.parametrize("arguments", cheap_commands(), ids=" ".join)
def test_commands_run(build, arguments, tmp_path):
    name, *rest = arguments
    limit = ["--max-tokens", "8"] if name == "generate" and "--max-tokens" not in rest else []
    assert run([build / "weft", name, *limit, *rest], tmp_path)


def prose(page):
    return BLOCK.sub("", page.read_text())


@functools.cache
def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    return re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", text)


@pytest.mark.parametrize(
    "page", [*PAGES, *sorted(DOCS.glob("*/*.md"))], ids=lambda page: str(page.relative_to(ROOT))
)
def test_relative_links_resolve(page):
    for path, anchor in links(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_index_lists_every_page():
    listed = {DOCS / path for path, _ in links(DOCS / "README.md")}
    assert set(DOCS.rglob("*.md")) - listed == {DOCS / "README.md"}


def test_pages_that_the_code_names_exist():
    command = ["git", "grep", "-hoE", r"\bdocs/[a-z/-]+\.md"]
    assert [name for name in run(command, ROOT).split() if not (ROOT / name).exists()] == []
