"""What the workbook reader does not tell of an .xlsx sheet: how far it reaches, and which formulas have no value."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

CHUNK_BYTES = 4_000_000
BYTES_A_CELL = 20  # at the least, in the XML
_CELL = rb"<(?:\w+:)?c [^>]*?\br=\"([A-Z]+)(\d+)\"[^>]*(?<!/)>"
_FORMULA = re.compile(
    rb"<(?:\w+:)?c (?=[^>]*?\br=\"([A-Z]+)(\d+)\")([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</[^>]*>)"
    rb"\s*(?:<(?:\w+:)?v>([^<]*))?"
)

Place = tuple[int, int]  # a row and a column, from 1


def _place(letters: bytes, row: bytes) -> Place:
    column = 0
    for letter in letters:
        column = column * 26 + letter - ord("A") + 1
    return int(row), column


class Package:
    """It has no sheets if the file is another kind of workbook."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.sheets: dict[str, zipfile.ZipInfo] = {}
        self.awaits_calculation = False
        if not zipfile.is_zipfile(path):
            return
        with zipfile.ZipFile(path) as archive:
            members = {member.filename: member for member in archive.infolist()}
            if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= members.keys():
                return
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.get("Target", "").removeprefix("/").removeprefix("xl/") for link in links}
        for sheet in book.iterfind(".//{*}sheet"):
            link = next((value for key, value in sheet.attrib.items() if key.endswith("}id")), None)
            if member := members.get(f"xl/{targets.get(link)}"):
                self.sheets[sheet.get("name", "")] = member
        self.awaits_calculation = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None

    def _chunks(self, sheet: str) -> Iterator[bytes]:
        """Of whole rows."""
        with zipfile.ZipFile(self.path) as archive, archive.open(self.sheets[sheet]) as stream:
            rest = b""
            while more := stream.read(CHUNK_BYTES):
                rows, end, rest = (rest + more).rpartition(b"row>")
                yield rows + end
            yield rest

    def stray_corner(self, sheet: str, limit: int) -> Place | None:
        """The last row and column, if they enclose over `limit` cells, nearly all empty."""
        if sheet not in self.sheets:
            return None
        size = self.sheets[sheet].file_size
        most = max(limit, 5 * size // BYTES_A_CELL)
        if size > CHUNK_BYTES:  # a large sheet is slow to search, so what it says of itself is believed
            stated = re.search(rb"dimension ref=\"\w+:([A-Z]+)(\d+)", next(self._chunks(sheet)))
            if stated and _area(_place(*stated.groups())) <= most:
                return None
        corner = (0, 0)
        for chunk in self._chunks(sheet):
            if cells := re.findall(_CELL, chunk):
                widest = max({letters for letters, _ in cells}, key=lambda letters: (len(letters), letters))
                row, column = _place(widest, cells[-1][1])
                corner = max(corner[0], row), max(corner[1], column)
        return corner if _area(corner) > most else None

    def uncalculated(self, sheet: str) -> list[Place]:
        """Programs write formulas with no value, or with 0 in each and a request to calculate them on opening."""
        blank = []
        zero = []
        is_calculated = not self.awaits_calculation
        for chunk in self._chunks(sheet) if sheet in self.sheets else ():
            for letters, row, attributes, value in _FORMULA.findall(chunk) if b"<f" in chunk or b":f" in chunk else ():
                if not value and b't="str"' not in attributes:  # which is a saved ""
                    blank.append(_place(letters, row))
                elif value != b"0":
                    is_calculated = True
                elif not is_calculated:
                    zero.append(_place(letters, row))
        return blank if is_calculated else sorted(blank + zero)


def _area(corner: Place) -> int:
    return corner[0] * corner[1]
