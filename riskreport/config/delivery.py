"""Settings for the monthly job and its mail."""

import re
import shlex
from datetime import time
from email.utils import parseaddr
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationInfo, field_validator, model_validator

from riskreport.config.values import Block, Label, LocalPath, Zone, as_list

_MAILBOX = r"[A-Za-z0-9.!#$%&'*+/=?^_`{|}~-]+@[A-Za-z0-9.-]+"


def _as_day(value: Any) -> int:
    if value == "last":
        return 31
    if not str(value).isdecimal() or not 1 <= int(value) <= 31:
        raise ValueError("must be a day from 1 to 31, or last")
    return int(value)


def _as_time(value: Any) -> time:
    match = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", str(value))
    if not match:
        raise ValueError("must be a time of day, written like 07:00")
    return time(int(match[1]), int(match[2]), int(match[3] or 0))


class Schedule(Block):
    """When each month's report is due. It covers the month before."""

    day: Annotated[int, BeforeValidator(_as_day, json_schema_input_type=int | Literal["last"])] = Field(
        description="The day of the month, or last. A short month uses its last day."
    )
    at: Annotated[time, BeforeValidator(_as_time, json_schema_input_type=str)] = time(7)
    timezone: Zone = Field(default="UTC", description="An IANA zone, such as Asia/Seoul.")
    timeout_minutes: float = Field(default=60, gt=0, description="A run that takes longer is stopped and retried.")


def _one_address(text: str) -> str:
    if not re.fullmatch(rf"{_MAILBOX}|[^<>@\r\n]*<{_MAILBOX}>", text.strip()) or "@" not in parseaddr(text)[1]:
        raise ValueError("must be one address, like risk@example.com or Risk <risk@example.com>; use a list for more")
    return text.strip()


def _as_command(value: Any) -> Any:
    return shlex.split(value) if isinstance(value, str) else value


Address = Annotated[str, AfterValidator(_one_address)]
Addresses = Annotated[tuple[Address, ...], BeforeValidator(as_list, json_schema_input_type=list[str] | str)]


class Smtp(Block):
    """The mail server."""

    host: str = Field(min_length=1)
    port: int | None = Field(default=None, ge=1, le=65535, description="By default 587, 465 or 25, following security.")
    security: Literal["starttls", "tls", "none"] = "starttls"
    ca_file: LocalPath | None = Field(default=None, description="The certificate authority to trust, as PEM.")
    username: Label | None = None
    password: SecretStr | None = None
    token_command: Annotated[
        tuple[Label, ...], BeforeValidator(_as_command, json_schema_input_type=str | list[str])
    ] = Field(default=(), description="A command that prints an OAuth 2 access token, for XOAUTH2.", repr=False)
    timeout_seconds: float = Field(default=60, gt=0)

    @property
    def handover_seconds(self) -> float:
        """A server may take 10 minutes to accept a message (RFC 5321, 4.5.3.2.6). A shortened timeout still holds."""
        return self.timeout_seconds if self.timeout_seconds < 60 else max(self.timeout_seconds, 600)

    @model_validator(mode="after")
    def _safe_login(self) -> "Smtp":
        proofs = (self.password is not None) + bool(self.token_command)
        if self.security == "none" and (self.username or proofs):
            raise ValueError("would send credentials in plain text; set security to starttls or tls")
        if proofs != bool(self.username):
            raise ValueError("needs, for a login, username and one of password and token_command")
        return self


class Email(Block):
    """Who gets the report, and who hears of failures."""

    sender: Address = Field(alias="from")
    to: Addresses = Field(min_length=1)
    cc: Addresses = ()
    bcc: Addresses = ()
    failures_to: Addresses = Field(default=(), description="By default, the address under from.")
    smtp: Smtp | None = Field(default=None, validate_default=True, description="Required.")

    @field_validator("smtp")
    @classmethod
    def _has_server(cls, smtp: Smtp | None, info: ValidationInfo) -> Smtp | None:
        """A message can be previewed on a machine that lacks the server's variables."""
        if not smtp and not (info.context or {}).get("is_preview"):
            raise ValueError("is required")
        return smtp

    @property
    def server(self) -> Smtp:
        assert self.smtp, "the config was not loaded for mailing"
        return self.smtp

    @property
    def owners(self) -> tuple[str, ...]:
        return self.failures_to or (self.sender,)
