"""A YAML file as plain mappings, lists and text, with the line of each key.

Every scalar stays text, so that `NO`, `0123` and `18:00` mean what was typed.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from riskreport import limits
from riskreport.errors import ConfigError

FILL_IN = "FILL IN"  # a draft's mark on a key that it could not fill

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Problem:
    at: KeyPath
    text: str


@dataclass
class Document:
    name: str
    content: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    parent: "Document | None" = None  # the one that it extends
    inherited: set[KeyPath] = field(default_factory=set)

    @property
    def chain(self) -> list["Document"]:
        return [self, *(self.parent.chain if self.parent else [])]

    def origin_of(self, at: KeyPath) -> "Document":
        is_inherited = any(at[:depth] in self.inherited for depth in range(1, len(at) + 1))
        return self.parent.origin_of(at) if self.parent and is_inherited else self

    def place_of(self, at: KeyPath) -> str:
        line = self.line_of(at)
        return f"{self.name}, line {line}" if line else self.name

    def line_of(self, at: KeyPath) -> int | None:
        """The key's line, or that of its nearest parent when the key is absent."""
        return next((self.lines[at[:depth]] for depth in range(len(at), -1, -1) if at[:depth] in self.lines), None)


def read_document(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            raw = file.read(limits.CONFIG_BYTES + 1)
        if len(raw) > limits.CONFIG_BYTES:
            raise ConfigError(
                f"{path} is over the limit of {limits.CONFIG_BYTES:,} bytes for a config.", code="over_limit"
            )
        text = raw.decode("utf-8-sig")
        root = YAML(typ="base", pure=True).compose(text)
    except OSError as error:
        raise ConfigError(f"Cannot read the config {path}: {error.strerror}.", code="config_unreadable") from None
    except UnicodeDecodeError:
        raise ConfigError(
            f"{path} is not UTF-8 text. Save the config with the UTF-8 encoding.", code="encoding"
        ) from None
    except RecursionError:
        raise ConfigError(
            f"{path} nests deeper than the limit of {limits.CONFIG_DEPTH} levels.", code="over_limit"
        ) from None
    except YAMLError as error:
        raise ConfigError(_syntax_message(path, error), code="config_syntax") from None
    document = Document(str(path), lines={(): 1})
    document.content = None if root is None else _Builder(document, text).build(root, ())
    return document


def _syntax_message(path: Path, error: YAMLError) -> str:
    # The library's own message quotes the line, which may hold a password.
    mark = getattr(error, "problem_mark", None)
    problem = getattr(error, "problem", None) or "it holds a character that YAML does not allow"
    where = f"{path}, line {mark.line + 1}" if mark else str(path)
    if "alias" in problem or "tag" in problem:
        problem = "a value starts with * or !"
    return (
        f"{where}: not valid YAML: {problem}. Indent with spaces, not tabs, and put text that has "
        "special characters (such as ${NAME} inside braces, or a Windows path) in single quotes."
    )


class _Builder:
    def __init__(self, document: Document, text: str) -> None:
        self.document = document
        self.marked_lines = {number for number, line in enumerate(text.split("\n")) if f"# {FILL_IN}" in line}
        self.values = 0

    def build(self, node: Node, at: KeyPath) -> Any:
        self.values += 1
        if self.values > limits.CONFIG_VALUES or len(at) > limits.CONFIG_DEPTH:
            raise ConfigError(
                f"{self.document.name} is over the limit of {limits.CONFIG_VALUES:,} values or "
                f"{limits.CONFIG_DEPTH} levels once its YAML aliases are expanded.",
                code="over_limit",
            )
        if isinstance(node, MappingNode):
            return self._mapping(node, at)
        if isinstance(node, SequenceNode):
            self.document.lines |= {(*at, index): item.start_mark.line + 1 for index, item in enumerate(node.value)}
            return [self.build(item, (*at, index)) for index, item in enumerate(node.value)]
        is_null = not node.style and node.value in ("", "~", "null")  # type: ignore[attr-defined]
        return None if is_null and not (at and isinstance(at[-1], int)) else node.value

    def _mapping(self, node: MappingNode, at: KeyPath) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key = key_node.value.strip() if isinstance(key_node.value, str) else "?"
            self.document.lines[(*at, key)] = key_node.start_mark.line + 1
            value = self.build(value_node, (*at, key))
            parents = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(parent, dict) for parent in parents):
                for parent in reversed(parents):
                    merged |= parent
                continue
            if value is None and key_node.start_mark.line in self.marked_lines:
                self.document.problems.append(
                    Problem((*at, key), f"is marked {FILL_IN}. Fill it in, or delete the line")
                )
            if key in own:
                self.document.problems.append(Problem((*at, key), "appears twice"))
            own[key] = value
        return merged | own
