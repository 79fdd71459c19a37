"""Finding a model's files in a folder or on the Hugging Face Hub, and holding a project to those very files."""

import errno
import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from fewlabel.encoders.base import Spec
from fewlabel.errors import FewlabelError

OFFLINE_ADVICE = "To work offline, copy a model's files into a folder and pass --encoder FOLDER."
LONGEST_WAIT = 2_000_000  # In seconds. A longer timeout, as set to mean none, overflows in the hub's HTTP client.
DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS, errno.ENOTDIR)


class ModelFiles:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._folder = Path(spec["name"]).expanduser()
        self.is_local = self._folder.is_dir()
        self.name = str(self._folder.resolve()) if self.is_local else spec["name"]
        if not self.is_local and not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", self.name):
            message = f"There is no model folder {self.name}. Pass --encoder with its folder or its hub name."
            raise FewlabelError(message)
        self._revision = None if self.is_local else spec.get("revision")
        self._has_any = False

    def find(self, name: str) -> Path | None:
        """Return a file, or None if the model has no such file. What is on disk is used without asking the network."""
        if PurePosixPath(name).is_absolute() or ".." in re.split(r"[/\\]", name):
            raise FewlabelError(f"The model {self.name} names the file {name!r}, which lies outside it.")
        if self.is_local:
            return path if (path := self._folder / name).is_file() else None
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(self.name, name, revision=self._revision) or self._download(name)
        if not isinstance(found, str):
            return None
        self._has_any, self._revision = True, Path(found).parents[name.count("/")].name
        return Path(found)

    def first(self, *choices: str) -> str:
        """Return the first of these files that the model has. Without a network, one that is on disk will do."""
        failure = None
        for choice in choices:
            try:
                if self.find(choice):
                    return choice
            except FewlabelError as error:
                failure = failure or error
        raise failure or FewlabelError(f"The model {self.name} has no {' or '.join(choices)}.")

    def require(self, name: str) -> Path:
        if not (path := self.find(name)):
            raise FewlabelError(f"The model {self.name} has no {name}.")
        return path

    def json(self, name: str) -> Any:
        """Read a file of settings. A model that lacks it gives an empty dictionary."""
        try:
            return json.loads(path.read_bytes()) if (path := self.find(name)) else {}
        except json.JSONDecodeError as error:
            raise FewlabelError(f"The file {name} of the model {self.name} is not valid JSON.") from error

    def pin(self, names: Sequence[str]) -> Spec:
        """Return the spec of these weights. Other weights would give different features, so a change is an error."""
        checksum = " ".join(_checksum(self.require(name)) for name in names)
        if self._spec.get("sha256", checksum) != checksum:
            raise FewlabelError(
                f"The weights of {self.name} are not the ones that the features were made with. "
                "Restore them, or run `fewlabel reencode` to make new features."
            )
        return {"name": self.name, "revision": self._revision, "sha256": checksum}

    def _download(self, name: str) -> str | None:
        from huggingface_hub import constants, errors, hf_hub_download

        constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
        try:
            return str(hf_hub_download(self.name, name, revision=self._revision))
        except Exception as error:  # The hub's client has no common error type.
            cause = (error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error) or OSError()
            # A mirror may answer a plain 404 for a file that is not there. Another file has shown that the model is.
            if isinstance(cause, errors.EntryNotFoundError) or (self._has_any and _status(cause) == 404):
                return None
            raise FewlabelError(f"Could not download {name} of the model {self.name!r}: {_reason(cause)}") from error


def has_weights(spec: Spec) -> bool:
    """Say whether the model that a spec names has the main file of weights that the spec was made with."""
    path = ModelFiles(spec).find(spec.get("weights", "model.safetensors"))
    return path is not None and spec["sha256"].startswith(_checksum(path))


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _status(error: BaseException) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _reason(error: BaseException) -> str:
    from huggingface_hub import errors

    status = _status(error)
    if isinstance(error, errors.GatedRepoError):
        return "it is gated. Accept its terms on huggingface.co, and set HF_TOKEN to your token."
    if isinstance(error, errors.RevisionNotFoundError):
        return "the hub no longer has the revision that the features were made with. Run `fewlabel reencode`."
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError) or status in (401, 403, 404):
        return "the hub has no such model that you may read. Check the name; for a private model, set HF_TOKEN."
    if isinstance(error, OSError) and error.errno in DISK_ERRORS:
        return f"it cannot be written to the disk ({error.strerror}). Free some space, or set HF_HOME elsewhere."
    if status:
        return f"huggingface.co answered with the error {status}. Try again later."
    return f"huggingface.co cannot be reached. Check the network. {OFFLINE_ADVICE}"
