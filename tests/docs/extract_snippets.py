"""Writes the manual's C++ blocks to the file named, each as a function. Errors name the page and its line."""
import re
import sys
from pathlib import Path

from manual import FENCE, PAGES, ROOT

INCLUDE = re.compile(r"^#include.*", re.MULTILINE)


def snippets():
    for page in PAGES:
        text = page.read_text("utf-8")
        for block in FENCE.finditer(text):
            if block[1] == "cpp":
                yield page, text.count("\n", 0, block.start(2)) + 1, block[2]


def as_function(page, line, code):
    result = "OnAsio" if "on_asio(" in code else "OnScheduler" if "co_await" in code else "void"
    body = re.sub(r'"redis://[^"]*"', "redis_url", INCLUDE.sub("", code))
    return (f'  run("{page.relative_to(ROOT)}:{line}", +[]() -> {result} {{\n'
            f'#line {line} "{page}"\n{body}  }});\n')


found = list(snippets())
Path(sys.argv[1]).write_text("\n".join([
    *(include for _, _, code in found for include in INCLUDE.findall(code)),
    '#include "docs/surroundings.hpp"',
    "void manual::run_snippets() {", *(as_function(*each) for each in found), "}\n"]), "utf-8")
