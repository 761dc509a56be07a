"""What the reference says of a name, and the Markdown of a page of them."""

import re
from dataclasses import dataclass, field
from itertools import groupby


@dataclass
class Entry:
    signature: str
    comment: str = ""
    members: list["Entry"] = field(default_factory=list)


@dataclass
class Section:
    title: str
    comment: str
    entries: list[Entry]


def one_line(text: str) -> str:
    return re.sub(r"(?<=[(\[]) | (?=[)\]])", "", " ".join(text.split()))


def bullets(entries: list[Entry], indent: str = "") -> list[str]:
    """Neighbours with the same comment, such as overloads, share a bullet and say it once."""
    lines = []
    for _, alike in groupby(entries, lambda e: e.comment if e.comment and not e.members else id(e)):
        *others, entry = alike
        signatures = [f"`{one_line(each.signature)}`" for each in (*others, entry)]
        parts = [*dict.fromkeys(signatures), one_line(entry.comment)]
        lines.append(f"{indent}- " + "<br>".join(filter(None, parts)))
        lines += bullets(entry.members, indent + "  ")
    return lines


def link(title: str) -> str:
    anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
    return f"[{title}](#{anchor})"


def markdown(title: str, introduction: str, sections: list[Section]) -> str:
    sections = [section for section in sections if section.entries]
    paragraphs = [f"# {title}", introduction, ", ".join(link(each.title) for each in sections)]
    for section in sections:
        listed = "\n".join(bullets(section.entries))
        paragraphs += [f"## {section.title}", one_line(section.comment), listed]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
