"""From a file or a dict to settings, with every error reported at once."""

import os
import re
import typing
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from riskreport.config.document import FILL_IN, Document, KeyPath, Problem, read_document
from riskreport.config.extending import with_own_folders, with_parents
from riskreport.config.rules import broken_rules, with_shared_source
from riskreport.config.secrets import hidden_variables, without_secrets
from riskreport.config.settings import Contacts, Settings
from riskreport.errors import ConfigError
from riskreport.names import did_you_mean

Part = TypeVar("Part", bound=Contacts)

_EXPECTED = {
    "model_type": "must be a mapping of keys to values",
    "dict_type": "must be a mapping of keys to values",
    "tuple_type": "must be a list",
    "string_type": "must be one value, not a list or mapping",
    "too_short": "must not be empty",
    "string_too_short": "must not be empty",
    "int_parsing": "must be a whole number",
    "float_parsing": "must be a number, such as 0.05",
    "bool_parsing": "must be true or false",
    "missing": "is required",
}


@dataclass(frozen=True)
class Config:
    settings: Settings
    path: Path | None  # of its file; None for a dict
    folder: Path  # relative paths start here
    own_archive: Path  # where the schedule keeps this report, whatever `out` says
    recorded: dict[str, Any]  # as typed, without secrets
    hidden: dict[str, str] = field(repr=False)
    files: tuple[Path, ...] = ()  # its own, and those that it extends
    out: Path | None = None  # in place of its output

    def hide(self, text: str) -> str:
        """The text with `${NAME}` back in place of each variable that may be a secret."""
        for pattern in sorted(self.hidden, key=len, reverse=True):
            text = re.sub(pattern, self.hidden[pattern], text, flags=re.IGNORECASE)  # a database may change its case
        return text


def load_config(
    source: str | os.PathLike[str] | Mapping[str, Any],
    *,
    out: str | os.PathLike[str] | None = None,
    mailing: bool = False,
) -> Config:
    """Read and validate a config. `out` replaces its output. Only `mailing` needs the email's variables."""
    if isinstance(source, Mapping):
        return _validated(Document("config", _plain(source)), None, out, mailing)
    return _validated(read_document(Path(source)), Path(source).absolute(), out, mailing)


def _validated(document: Document, path: Path | None, out: str | os.PathLike[str] | None, mailing: bool) -> Config:
    folder = path.parent if path else Path.cwd()
    document = with_parents(document)
    typed = document.content
    if not isinstance(typed, dict):
        raise ConfigError(
            f"{document.name} must be a mapping with at least applications: {{source: FILE}}.", code="config_invalid"
        )

    unset: list[Problem] = []
    content = with_own_folders(_with_variables(typed, (), unset), document)
    context: dict[str, Any] = {"folder": folder}
    if not mailing and (in_email := [problem.at for problem in unset if problem.at[0] == "email"]):
        if all(at[1:2] == ("smtp",) for at in in_email):
            del content["email"]["smtp"]
            context["is_preview"] = True
        else:
            del content["email"]
        unset = [problem for problem in unset if problem.at[0] != "email"]
    content = with_shared_source(_named(content, path))
    problems = [*(one for file in document.chain for one in file.problems), *unset, *broken_rules(_filled(content))]
    settings = _as(Settings, content, context, document, problems)
    own_archive = settings.archive_folder
    if out is not None:
        settings = settings.model_copy(update={"output": Path(out).expanduser().absolute()})
    return Config(
        settings=settings,
        path=path,
        folder=folder,
        own_archive=own_archive,
        recorded=without_secrets(_filled(typed)),
        hidden=hidden_variables(typed),
        files=tuple(Path(one.name).absolute() for one in document.chain[not path :]),
        out=None if out is None else settings.output,
    )


def load_contacts(path: Path) -> Contacts:
    """Only as much of a config as it takes to tell its owner that the rest is wrong."""
    document = read_document(path)
    with suppress(ConfigError):
        document = with_parents(document)
    typed = document.content
    kept = {key: typed[key] for key in Contacts.model_fields if isinstance(typed, dict) and key in typed}
    unset: list[Problem] = []
    content = _named(with_own_folders(_with_variables(kept, (), unset), document), path)
    return _as(Contacts, content, {"folder": path.absolute().parent}, document, unset)


def _named(content: dict[str, Any], path: Path | None) -> dict[str, Any]:
    return content | {"name": path.stem} if path and content.get("name") is None else content


def _as(kind: type[Part], content: Any, context: dict[str, Any], document: Document, problems: list[Problem]) -> Part:
    try:
        settings = kind.model_validate(content, context=context)
    except ValidationError as error:
        problems = [*problems, *_explain(error.errors())]
    if problems:
        keys = sorted({".".join(map(str, problem.at)) for problem in problems})
        raise ConfigError("\n".join(_messages(document, problems)), code="config_invalid", subject=", ".join(keys))
    return settings


def _plain(value: Any) -> Any:
    """Dicts, lists and text only."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _filled(value: Any) -> Any:
    return {key: _filled(item) for key, item in value.items() if item is not None} if isinstance(value, dict) else value


def _with_variables(value: Any, at: KeyPath, unset: list[Problem]) -> Any:
    def substitute(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            unset.append(Problem(at, f"needs the environment variable {match[1]}, which is not set"))
        return os.environ.get(match[1], match[0])

    if isinstance(value, dict):
        return {key: _with_variables(item, (*at, key), unset) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_variables(item, (*at, index), unset) for index, item in enumerate(value)]
    return re.sub(r"\$\{(\w+)\}", substitute, value) if isinstance(value, str) else value


def _explain(errors: list[ErrorDetails]) -> Iterator[Problem]:
    """Pydantic's errors in our words. Its own would print the input, passwords too."""
    for error in errors:
        at, kind = error["loc"], error["type"]
        if kind == "too_short" and any(other["loc"][:-1] == at or other["loc"][:-2] == at for other in errors):
            continue  # the list is short only because an item failed
        if kind == "extra_forbidden" and error["input"] is None:
            # The key is not repeated: it may be the rest of a password.
            at = at[:-1]
            text = "has an unknown key with no value. Put a space after each colon, and a list in [ ]"
        elif kind == "extra_forbidden":
            keys = _keys_at(at[:-1])
            text = "is not a known key." + (did_you_mean(str(at[-1]), keys) or f" The keys are {', '.join(keys)}")
        elif kind == "literal_error":
            expected = error["ctx"]["expected"]
            text = f"must be {expected}." + did_you_mean(str(error["input"]), re.findall(r"'(.*?)'", expected))
        elif kind == "less_than_equal" and error["ctx"]["le"] == 1:
            text = "is a fraction, at most 1: write 0.05 for 5%"
        else:
            text = _EXPECTED.get(kind) or error["msg"].removeprefix("Value error, ").replace("Input should", "must")
        yield Problem(at, text)


def _keys_at(at: KeyPath) -> list[str]:
    block: type[BaseModel] = Settings
    steps = iter(at)
    for step in steps:
        if key := block.model_fields.get(str(step)):
            block = next(_blocks_in(key.annotation))
            inner = key.annotation
            while typing.get_origin(inner) is dict:
                next(steps, None)  # the user's own name for a model, a segment or its value
                inner = typing.get_args(inner)[1]
    return [key.alias or name for name, key in block.model_fields.items() if name != "frame"]


def _blocks_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _blocks_in(argument)


def _messages(document: Document, problems: list[Problem]) -> Iterator[str]:
    marked = {problem.at for problem in problems if FILL_IN in problem.text}
    for problem in sorted(dict.fromkeys(problems), key=lambda problem: document.line_of(problem.at) or 0):
        if problem.at in marked and FILL_IN not in problem.text:
            continue
        # A single source is validated as a list of one, whose index the file does not have.
        at = tuple(
            step
            for depth, step in enumerate(problem.at, 1)
            if isinstance(step, str) or any(problem.at[:depth] in one.lines for one in document.chain)
        )
        key = ".".join(step for step in at if isinstance(step, str))
        stop = "" if problem.text.endswith(("?", ".")) else "."
        yield f"{document.origin_of(at).place_of(at)}: {key or 'the config'} {problem.text}{stop}"
