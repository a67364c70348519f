"""The directory of a `baton up` fleet: who may use it, and the settings that it keeps."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Final

import msgspec
import platformdirs

from baton.cli.errors import BadInput, Failure
from baton.cli.local.fleet import Settings
from baton.cli.local.pid_files import lock_or_holder

USUAL_DIRECTORY: Final = platformdirs.user_data_path("baton") / "fleet"
_SETTINGS: Final = "fleet.json"


@contextmanager
def occupied(directory: Path) -> Iterator[None]:
    """Create the directory if need be, and keep any other `baton up` out of it."""
    with ExitStack() as stack:
        try:
            directory.mkdir(parents=True, exist_ok=True)
            if not any(directory.iterdir()):  # one that holds other things keeps its mode
                directory.chmod(0o700)
            lock = stack.enter_context((directory / "up.pid").open("a+"))
        except OSError as error:
            raise BadInput(f"--dir: cannot use {directory}: {error.strerror}") from None
        if (holder := lock_or_holder(lock)) is not None:
            raise Failure(
                f"A fleet is already running in {directory} (process {holder}). "
                "Use that one, stop it, or give this one another --dir."
            )
        lock.truncate(0)
        print(os.getpid(), file=lock, flush=True)
        yield


def load_settings(directory: Path) -> Settings:
    """New ones, if it has none yet."""
    path = directory / _SETTINGS
    try:
        return msgspec.json.decode(path.read_bytes(), type=Settings)
    except FileNotFoundError:
        return Settings()
    except (OSError, ValueError) as error:
        raise BadInput(
            f"{path}: {error}. Remove this file to get new credentials; the fleet's data is not in it."
        ) from None


def save_settings(directory: Path, settings: Settings) -> None:
    draft = directory / f"{_SETTINGS}.new"
    with draft.open("wb") as file:
        file.write(msgspec.json.format(msgspec.json.encode(settings)) + b"\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(directory / _SETTINGS)
