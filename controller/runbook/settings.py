"""Settings: a flag beats a RUNBOOK_* variable, which beats the config file."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, SecretStr
from pydantic import ValidationError as Invalid

from runbook.errors import UsageError

if TYPE_CHECKING:
    from runbook.llm import Endpoint

Mode = Literal["fast", "quick", "agent"]


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, allow_inf_nan=False
    )

    store: Path = Field(default_factory=lambda: platformdirs.user_data_path("runbook") / "store")
    scope: str = "default"
    mask_secrets: bool = True
    traces: bool = True

    model: str | None = None
    base_url: str | None = None
    api_key: SecretStr | None = None
    api: Literal["auto", "responses", "chat"] = "auto"
    reasoning_effort: str | None = None
    reader_model: str | None = None
    reader_base_url: str | None = None
    reader_api_key: SecretStr | None = None

    agent: Literal["builtin", "codex"] = "builtin"
    sandbox: Literal["docker", "bubblewrap"] | None = None
    base_image: str | None = None
    kit: str | None = None
    keep_warm: bool = True
    learn: bool = False
    fallback: bool = False
    max_turns: PositiveInt = 12
    max_seconds: PositiveFloat = 300
    max_tokens: PositiveInt = 400_000
    command_seconds: PositiveFloat = 20
    command_output: PositiveInt = 24_000

    @classmethod
    def load(cls, **flags: Any) -> "Settings":
        """A flag that is None is not set."""
        variables = {name: os.environ.get(f"RUNBOOK_{name.upper()}") for name in cls.model_fields}
        given = {k: v for k, v in flags.items() if v is not None}
        variables = {k: v for k, v in variables.items() if v}
        try:
            return cls.model_validate(_config_file() | variables | given)
        except Invalid as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            place = f"RUNBOOK_{name.upper()}" if name in variables else config_path()
            setting = f"The setting `{name}`" + ("" if name in given else f" in {place}")
            if name in cls.model_fields:
                raise UsageError(f"{setting} is wrong: {first['msg']}.") from None
            (near,) = difflib.get_close_matches(name.lower(), cls.model_fields, 1, 0)
            raise UsageError(f"{setting} does not exist: the nearest is `{near}`.") from None

    @property
    def default_mode(self) -> Mode:
        return "agent" if self.model else "fast"

    def endpoint(self) -> "Endpoint":
        from runbook.llm import Endpoint

        if not self.model:
            raise UsageError("This needs a model: name one with --model or RUNBOOK_MODEL.")
        names = {"model", "base_url", "api_key", "api", "reasoning_effort"}
        return Endpoint(**self.model_dump(include=names))

    def reader_endpoint(self) -> "Endpoint":
        """The model's endpoint, unless the reader has its own. A key goes only to its own host."""
        own: dict[str, Any] = {}
        if self.reader_model:
            own |= {"model": self.reader_model, "reasoning_effort": None}
        if self.reader_base_url:
            own |= {"base_url": self.reader_base_url, "api_key": None, "api": "auto"}
        if self.reader_api_key:
            own |= {"api_key": self.reader_api_key}
        return self.model_copy(update=own).endpoint()


def config_path() -> Path:
    named = os.environ.get("RUNBOOK_CONFIG")
    return Path(named) if named else platformdirs.user_config_path("runbook") / "config.toml"


def _config_file() -> dict[str, Any]:
    path = config_path()
    if not (path.exists() or os.environ.get("RUNBOOK_CONFIG")):
        return {}
    try:
        found = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeError as error:
        raise UsageError(f"The config file {path} is not UTF-8: save it so.") from error
    except FileNotFoundError as error:
        raise UsageError(f"RUNBOOK_CONFIG names {path}, which does not exist.") from error
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"Cannot read the config file {path}: {error}.") from error
    # An empty `store` would be the working directory.
    return {name: value for name, value in found.items() if value != ""}
