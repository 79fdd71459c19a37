"""A bandit experiment in a SQLite file, which any number of processes may use at once."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fewlabel.bandits import Policy, from_json
from fewlabel.errors import FewlabelError
from fewlabel.files import replacing
from fewlabel.store.database import Database
from fewlabel.tables import Reading, fold, read
from fewlabel.tables.schema.parsing import read_numbers

APPLICATION_ID = 0x46657742  # These bytes spell "FewB".
FORMAT_VERSION = 1
SCHEMA = "CREATE TABLE policy (state TEXT NOT NULL); CREATE TABLE rewards (at REAL, arm TEXT, reward REAL)"


class Experiment:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            command = f"fewlabel bandit create {path} --arms A,B"
            raise FewlabelError(f"There is no experiment at {path}. Make one with: {command}")
        self._database = Database(path, APPLICATION_ID, FORMAT_VERSION)

    @classmethod
    def create(cls, path: Path, policy: Policy) -> Experiment:
        with replacing(path, exclusive=True) as draft:
            database = Database(draft, APPLICATION_ID, FORMAT_VERSION, SCHEMA)
            database.rows("INSERT INTO policy VALUES (?)", policy.to_json())
            database.close()
        return cls(path)

    @property
    def policy(self) -> Policy:
        """A copy of the state as it is now."""
        return from_json(self._database.value("SELECT state FROM policy"))

    @contextmanager
    def changing(self) -> Iterator[Policy]:
        with self._database.transaction():
            policy = self.policy
            yield policy
            self._database.rows("UPDATE policy SET state = ?", policy.to_json())

    def tell(self, arms: Sequence[str], rewards: Sequence[float]) -> None:
        with self.changing() as policy:
            spelt = {fold(str(arm)): arm for arm in policy.arms}
            known = [arm if arm in policy.slots else spelt.get(fold(arm), arm) for arm in arms]
            policy.tell(known, rewards)
            rows = [(time.time(), arm, reward) for arm, reward in zip(known, rewards, strict=True)]
            self._database.many("INSERT INTO rewards VALUES (?, ?, ?)", rows)

    def tell_file(self, path: Path) -> int:
        """Record the columns `arm` and `reward` of a table, and return the number of rewards."""
        source = read(path, Reading(("arm", "reward")))
        rewards = read_numbers(source, "reward")
        if None in rewards:
            raise FewlabelError(f"{source.place(rewards.index(None))} has no reward, so nothing was stored.")
        self.tell(source.texts("arm"), [reward or 0.0 for reward in rewards])
        return len(rewards)
