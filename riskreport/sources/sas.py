"""SAS7BDAT files, through ReadStat, which leaves out the rows that SAS has marked as deleted."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyreadstat

from riskreport.config.source import Source
from riskreport.errors import DataError
from riskreport.sources.fields import Block, Fields, find_columns
from riskreport.sources.files import File

BLOCK_ROWS = 500_000


def _parse(file: File, source: Source, **options: Any) -> tuple[Any, Any]:
    encoding = source.encoding if "encoding" in source.model_fields_set else None
    try:
        return pyreadstat.read_sas7bdat(file.path, encoding=encoding, output_format="dict", **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        if isinstance(error, UnicodeError) or "encoding" in str(error) or "character set" in str(error):
            raise DataError(
                f"{file.name} is not in the encoding it declares. Set encoding, such as cp949.",
                code="encoding",
                subject=file.name,
            ) from None
        raise DataError(
            f"{file.name} is damaged or not a SAS7BDAT file. Export it again.", code="damaged", subject=file.name
        ) from None


def header_of(file: File, source: Source) -> list[str]:
    return list(_parse(file, source, metadataonly=True)[1].column_names)


def read(file: File, source: Source, fields: Fields) -> Iterator[Block]:
    header = header_of(file, source)
    names = {alias: header[position] for alias, position in find_columns(header, fields, file.name).items()}
    wanted = list(dict.fromkeys(names.values())) or header[:1]
    for start in count(0, BLOCK_ROWS):
        columns, _ = _parse(file, source, usecols=wanted, row_offset=start, row_limit=BLOCK_ROWS)
        size = len(columns[wanted[0]])
        cells = {alias: pa.array(columns[name]) for alias, name in names.items()}
        yield Block(cells, np.arange(size) + start + 1, header)
        if size < BLOCK_ROWS:
            return
