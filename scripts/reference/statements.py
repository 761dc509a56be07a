"""Cuts formatted C++ or TypeScript into statements. Each of them starts on a line of its own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

STRING = r'"(?:\\.|[^"\\])*"' + r"|'(?:\\.|[^'\\])'"
STRING_OR_COMMENT = re.compile(rf"{STRING}|(//.*|/\*.*|^\s*\*.*)")
COMMENT_MARKS = re.compile(r"^\s*(//+<?|/\*\*|\*(?!/))|\*/$")
ACCESS = re.compile(r"(public|protected|private):")


@dataclass
class Statement:
    comment: str
    code: str
    """Without comments."""
    inside: list[str]
    """The lines between the one that opens its braces and its last, with their comments."""

    @property
    def head(self) -> str:
        """All before the first brace that is outside parentheses."""
        return self.code[: outermost(self.code, "{")].strip()


def outermost(code: str, text: str) -> int | None:
    """Where `text` first stands outside parentheses."""
    places = (found.start() for found in re.finditer(re.escape(text), code))
    return next((i for i in places if code.count("(", 0, i) == code.count(")", 0, i)), None)


def code_and_comment(line: str) -> tuple[str, str]:
    for found in STRING_OR_COMMENT.finditer(line):
        if found[1]:
            text = COMMENT_MARKS.sub("", found[1])
            is_example = text.startswith("   ")
            return line[
                : found.start()
            ].strip(), f"`{text.strip()}`" if is_example else text.strip()
    return line.strip(), ""


def is_whole(code: str) -> bool:
    bare = re.sub(STRING, "", code)
    balanced = all(bare.count(opens) == bare.count(closes) for opens, closes in ("()", "{}"))
    return balanced and (code.endswith((";", "}")) or ACCESS.fullmatch(code) is not None)


def statements(lines: list[str]) -> Iterator[Statement]:
    """A statement's comment is the one just above it, or at the end of its only line."""
    above: list[str] = []
    taken: list[str] = []
    code = ""
    for line in lines:
        part, comment = code_and_comment(line)
        if not taken and not part:
            # tsc drops the blank line between a file's own comment and its first declaration's.
            if line.lstrip().startswith("/**"):
                above = []
            above = [*above, comment] if line.strip() else []
            continue
        taken.append(line)
        code = f"{code} {part}".strip()
        if is_whole(code):
            if len(taken) == 1:
                above.append(comment)
            opening = next((i for i, each in enumerate(taken) if each.endswith("{")), len(taken))
            yield Statement(" ".join(above).strip(), code, taken[opening + 1 : -1])
            above, taken, code = [], [], ""
    if taken:
        raise ValueError(f"reference: this statement does not end: {code[:200]}")
