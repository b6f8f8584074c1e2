"""What the process is started with: its environment and its HOME."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from multienv.api import names
from multienv.api.base import explain
from multienv.api.wire.browser import BrowserBoot
from multienv.browser.errors import StartError
from multienv.browser.trust import trust_authority


def read_environment(environment: Mapping[str, str]) -> tuple[BrowserBoot, str]:
    """The boot settings and the bearer token."""
    for variable in (names.BOOT_VARIABLE, names.TOKEN_VARIABLE):
        if not environment.get(variable, "").strip():
            raise StartError(f"{variable} is not set")
    try:
        boot = BrowserBoot.model_validate_json(environment[names.BOOT_VARIABLE])
    except ValidationError as error:
        raise StartError(f"{names.BOOT_VARIABLE} is not valid: {explain(error)}") from None
    return boot, environment[names.TOKEN_VARIABLE].strip()


def prepare_home(boot: BrowserBoot) -> None:
    """Call once, before the first launch."""
    shutil.rmtree(profiles(), ignore_errors=True)  # left by a container that was killed
    try:
        profiles().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StartError(f"HOME must be writable: {error}") from None
    if boot.authority:
        trust_authority(Path.home(), boot.authority)


def new_profile() -> Path:
    return Path(tempfile.mkdtemp(dir=profiles()))


def profiles() -> Path:
    """The folder that is emptied when the process starts."""
    return Path.home() / "profiles"
