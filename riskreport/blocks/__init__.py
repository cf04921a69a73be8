"""What a report is made of. Sections build blocks; the page, the PDF, the workbook and the DataFrames walk them."""

from riskreport.blocks.chart import Band, Bars, Chart, Layer, Level, Line, Rule, Zone
from riskreport.blocks.document import (
    Block,
    Card,
    Document,
    Item,
    Matrix,
    Pair,
    Summary,
    Text,
    Tile,
    aside,
    leaves,
    paragraph,
)
from riskreport.blocks.table import STATUS, Column, Table, Word, columns_of

__all__ = [
    "STATUS",
    "Band",
    "Bars",
    "Block",
    "Card",
    "Chart",
    "Column",
    "Document",
    "Item",
    "Layer",
    "Level",
    "Line",
    "Matrix",
    "Pair",
    "Rule",
    "Summary",
    "Table",
    "Text",
    "Tile",
    "Word",
    "Zone",
    "aside",
    "columns_of",
    "leaves",
    "paragraph",
]
