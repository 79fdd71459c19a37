"""Finding a model's files in a folder or on the Hugging Face Hub, and holding a project to those very files."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from fewlabel.encoders.base import Spec
from fewlabel.errors import FewlabelError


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

    def find(self, *choices: str) -> Path | None:
        """Return the first of these files that the model has. What is on disk is used without asking the network."""
        if self.is_local:
            return next((path for choice in choices if (path := self._folder / choice).is_file()), None)
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        for choice in choices:
            found = try_to_load_from_cache(self.name, choice, revision=self._revision)
            if found is None:
                with suppress(Exception):  # The hub client has no common error type. `require` reports the failure.
                    found = hf_hub_download(self.name, choice, revision=self._revision)
            if isinstance(found, str):
                self._revision = Path(found).parents[choice.count("/")].name
                return Path(found)
        return None

    def require(self, *choices: str) -> Path:
        if path := self.find(*choices):
            return path
        if self.is_local:
            raise FewlabelError(f"The model folder {self.name} has no {' or '.join(choices)}.")
        raise FewlabelError(
            f"Could not get {choices[0]} of the model {self.name!r} from huggingface.co. Check the name and the "
            "network. To work offline, copy the model's files into a folder and pass --encoder FOLDER."
        )

    def pin(self, weights: Path) -> Spec:
        """Return the spec of these weights. Other weights would give different features, so a change is an error."""
        with weights.open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        if self._spec.get("sha256", checksum) != checksum:
            raise FewlabelError(
                f"The weights of {self.name} are not the ones that the features were made with. "
                "Restore them, or export the labels and start a new project."
            )
        return self._spec | {"name": self.name, "revision": self._revision, "sha256": checksum}
