"""The manual's examples, run as written, and its links."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """Each command of the page's console blocks, with what it must print."""
    found = []
    for block in re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S):
        lines = iter(block.splitlines(keepends=True))
        for line in lines:
            if not line.startswith("$ "):
                found[-1][1] += line
                continue
            command = line[2:]
            while command.endswith(("\\\n", "|\n")):
                command += next(lines)
            if marker := re.search(r"<<-?\s*'?(\w+)'?", command):
                while not command.endswith(f"\n{marker[1]}\n"):
                    command += next(lines)
            found.append([command, ""])
    return found


@pytest.mark.parametrize("page", filter(examples, PAGES), ids=lambda page: page.name)
def test_examples_print_what_the_page_says(weir, page):
    for command, printed in examples(page):
        run = weir.shell(f"exec 2>&1\n{command}", exit=None)
        assert run.text.replace("\r\n", "\n") == printed, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text(), flags=re.M | re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
