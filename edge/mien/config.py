"""Reading the TOML files that users write."""

from pathlib import Path
from typing import TypeVar

import tomlkit
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError
from tomlkit.exceptions import TOMLKitError

from mien.errors import MienError
from mien.files import KIB, within

MAX_BYTES = 256 * KIB


class Table(BaseModel):
    """A table of settings. A misspelt key is an error, never a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def format_of(kind: str, known: int) -> AfterValidator:
    """Return the check for the `version` of a `kind` of file."""

    def check(version: int) -> int:
        if version != known:
            raise ValueError(f"this Mien reads {kind} format {known}, not {version}")
        return version

    return AfterValidator(check)


TableT = TypeVar("TableT", bound=Table)


def read_toml(path: Path, kind: type[TableT]) -> TableT:
    """Return the file's settings, or raise one line that says where it is wrong."""
    try:
        return kind.model_validate(tomlkit.parse(within(path, MAX_BYTES).read_text(encoding="utf-8-sig")).unwrap())
    except OSError as error:
        raise MienError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise MienError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except (TOMLKitError, RecursionError) as error:
        raise MienError(f"{path}: not valid TOML: {error}") from error
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        cause = "unknown key" if first["type"] == "extra_forbidden" else first["msg"].removeprefix("Value error, ")
        place = ".".join(map(str, first["loc"]))
        raise MienError(": ".join(filter(None, (str(path), place, cause)))) from error
