"""Files as the Spark cluster sees them."""

import glob
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import accumulate
from pathlib import Path
from typing import Any

from riskreport.config.secrets import safe_url
from riskreport.sources.listing import Entry


@dataclass(frozen=True)
class Cluster:
    session: Any
    folder: Path  # the config's

    def _files(self, pattern: str) -> list[Entry]:
        from pyspark.errors import AnalysisException

        try:
            files = self.session.read.format("binaryFile").option("recursiveFileLookup", "true").load(pattern)
            found = files.select("path", "length", "modificationTime").collect()
        except AnalysisException as error:
            if error.getCondition() != "PATH_NOT_FOUND":
                raise
            return []
        return [Entry(_plain(path), size, changed) for path, size, changed in found]

    def expand(self, pattern: str) -> dict[str, list[Entry]]:
        matches: dict[str, list[Entry]] = {}
        wanted = _plain(pattern).rstrip("/").split("/")
        for entry in self._files(pattern):
            steps = entry.name.split("/")
            # The match is as deep as the pattern; after ** it is the deepest step that fits the pattern's last.
            deep = [depth for depth, step in enumerate(steps, 1) if "**" in wanted and fnmatchcase(step, wanted[-1])]
            matches.setdefault("/".join(steps[: max(deep, default=len(wanted))]), []).append(entry)
        return matches

    def holds(self, folder: str, pattern: str) -> bool:
        return bool(self._files(f"{escaped(folder)}/{pattern}"))

    def above(self, folder: str) -> list[str]:
        return [outer for outer in accumulate(folder.split("/"), "{}/{}".format) if outer and outer[-1] not in ":/"]

    def shown(self, name: str) -> str:
        return safe_url(name).removeprefix(f"{self.folder}/")


def escaped(name: str) -> str:
    """Spark takes every path as a glob."""
    return "".join("\\" + one if glob.has_magic(one) or one in "]{}" else one for one in name)


def _plain(path: str) -> str:
    return "/" + path.removeprefix("file:").lstrip("/") if path.startswith("file:") else path
