"""Each #include follows the table in docs/architecture.md."""
import graphlib
import re
import unittest
from pathlib import Path

from manual import ROOT

TABLE = re.findall(r"^\| (`.*`) \|", (ROOT / "docs/architecture.md").read_text().split("\n## ")[0], re.MULTILINE)
ROWS = {Path(folder): row for row, cell in enumerate(TABLE) for folder in re.findall(r"`(src/\w+)`", cell)}
FILES = {file.relative_to(ROOT) for top in ("src", "include") for file in (ROOT / top).rglob("*.[ch]pp")}
INCLUDES = [(file, place / name) for file in sorted(FILES)
            for name in re.findall(r'^#include [<"](.*)[">]', (ROOT / file).read_text("utf-8"), re.MULTILINE)
            for place in (Path("src"), Path("include"), file.parent) if place / name in FILES]


def folder_of(file, depth=2):
    return Path(*file.parent.parts[:depth])


def is_public(file):
    return file.parts[0] == "include"


class Includes(unittest.TestCase):
    def assert_none(self, includes):
        self.assertEqual([f"{file} includes {header}" for file, header in includes], [])

    def assert_no_cycle(self, pairs):
        order = graphlib.TopologicalSorter()
        for user, used in pairs:
            if user != used:
                order.add(str(user), str(used))
        self.assertTrue(list(order.static_order()))

    def test_the_table_has_every_folder(self):
        self.assertEqual(set(ROWS), {folder_of(file) for file in FILES if not is_public(file)})

    def test_none_points_up_the_table(self):
        self.assert_none((file, header) for file, header in INCLUDES if not (is_public(file) or is_public(header))
                         and ROWS[folder_of(header)] < ROWS[folder_of(file)])

    def test_public_headers_need_nothing_private(self):
        self.assert_none((file, header) for file, header in INCLUDES if is_public(file) and not is_public(header))

    def test_no_cycle_among_folders(self):
        self.assert_no_cycle((folder_of(file), folder_of(header)) for file, header in INCLUDES)

    def test_no_cycle_among_subfolders(self):
        """The files beside them both serve them and put them together."""
        self.assert_no_cycle((folder_of(file, 3), folder_of(header, 3)) for file, header in INCLUDES
                             if len(file.parts) > 3 and len(header.parts) > 3)

    def test_no_cycle_among_headers(self):
        self.assert_no_cycle(INCLUDES)
