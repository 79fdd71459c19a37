"""What all policies share: named arms, checked rewards, bounds, and state as JSON.

A rule is written once, on arrays whose last axis is the arms. In real use those arrays hold one run, and the
simulator widens them to many. Rewards are kept on a scale from 0 to 1.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fewlabel.arrays import Array, Floats
from fewlabel.errors import FewlabelError, listing

Arm = str | int
MOST_ARMS = 100_000
ONE_ARM = (str, int, np.generic)
DERIVED = ("slots", "cells")
PLANNED = {"uniform": "horizon", "halving": "budget"}  # These must know the number of trials in advance.
POLICIES: dict[str, type[Policy]] = {}


class ArmSummary(NamedTuple):
    arm: Arm
    pulls: int  # The pulls that have a reward.
    pending: int  # The pulls that were asked for and have no reward yet.
    mean: float | None
    low: float
    high: float


class Policy(ABC):
    """`confidence` is the chance that all arms' bounds hold at all times, and so that a `done` policy is right."""

    name: ClassVar[str]
    # The arrays that have one entry per arm, each with a new arm's value. An arm with no reward is presumed the best.
    fresh: ClassVar[dict[str, float]] = {"asked": 0.0, "count": 0.0, "mean": 1.0}
    asked: Array
    count: Array
    mean: Array

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            POLICIES[cls.name] = cls

    def __init__(
        self,
        arms: Iterable[Arm] | int,
        *,
        seed: int = 0,
        reward_range: tuple[float, float] = (0, 1),
        confidence: float = 0.95,
    ) -> None:
        self.low, self.high = map(float, reward_range)
        if not 0 < self.high - self.low < np.inf or not 0 < confidence < 1:
            raise FewlabelError(
                "The reward range must be finite and rise, and the confidence must lie between 0 and 1."
            )
        self.risk, self.time, self.rng = 1 - confidence, 0, np.random.default_rng(seed)
        self.slots: dict[Arm, int] = {}
        for field in self.fresh:
            setattr(self, field, np.empty(0))
        if isinstance(arms, int):
            arms = range(min(arms, MOST_ARMS + 1))
        self.add(*([arms] if isinstance(arms, str) else arms))

    def add(self, *arms: Arm) -> None:
        """Add arms, at any time."""
        names = [*self.slots, *(arm.item() if isinstance(arm, np.generic) else arm for arm in arms)]
        are_valid = all(isinstance(name, str | int) for name in names) and len(set(names)) == len(names)
        if not are_valid or not 0 < len(names) <= MOST_ARMS:
            raise FewlabelError(
                f"Arms need different names, as strings or integers, and number from 1 to {MOST_ARMS:,}."
            )
        self.arms, self.slots = names, {name: slot for slot, name in enumerate(names)}
        for field, value in self.fresh.items():
            setattr(self, field, np.append(getattr(self, field), np.full(len(arms), value)))
        self.bind()

    def bind(self) -> None:
        """Point `cells` at flat views of the arrays. For one run they are memoryviews, which index far faster."""
        flat = {field: getattr(self, field).reshape(-1) for field in self.fresh}
        views = {field: cells.data if self.mean.ndim == 1 else cells for field, cells in flat.items()}
        self.cells = SimpleNamespace(**views)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_json, (self.to_json(),)

    def ask(self, count: int | None = None, *, exclude: Iterable[Arm] = ()) -> Any:
        """Return the next arm to try, or a list of `count`. Rewards may come later. `exclude` is for this call only."""
        if not isinstance(exclude, tuple):
            exclude = [exclude] if isinstance(exclude, str) else list(exclude)
        if count is not None:
            return [self.ask(exclude=exclude) for _ in range(count)]
        if exclude:
            allowed = np.delete(np.arange(len(self.arms)), list(map(self._slot, exclude)))
            if not len(allowed):
                raise FewlabelError("Every arm is excluded. Leave at least one.")
            slot = int(allowed[self.priorities()[allowed].argmax()])
        else:
            slot = int(self.priorities().argmax())
        self.pulled(slot)
        self.time += 1
        return self.arms[slot]

    def tell(self, arm: Any, reward: Any) -> None:
        """Record a reward, or lists of arms and rewards. If any of them is invalid, none is recorded."""
        if isinstance(arm, ONE_ARM):
            self._take(self._slot(arm), self._scaled(reward))
            return
        if not isinstance(arm, Iterable) or not isinstance(reward, Iterable):
            raise FewlabelError("Tell one arm and its reward, or a list of arms and a list of rewards.")
        slots, rewards = list(map(self._slot, arm)), list(map(self._scaled, reward))
        if len(slots) != len(rewards):
            raise FewlabelError(f"Got {len(slots)} arms but {len(rewards)} rewards. Give one reward per arm.")
        for slot, scaled in zip(slots, rewards, strict=True):
            self._take(slot, scaled)

    @property
    def best(self) -> Arm | None:
        """The arm to recommend, once there is a reward."""
        return self.arms[int(self.leader())] if self.count.any() else None

    @property
    def done(self) -> bool:
        """Whether `best` is known to be the best arm, at the stated confidence."""
        return bool(self.settled())

    def summary(self) -> list[ArmSummary]:
        low, high = (self.low + (self.high - self.low) * np.clip(bound, 0, 1) for bound in self.shown_bounds())
        pulls, pending = self.count.astype(int).tolist(), (self.asked - self.count).astype(int).tolist()
        unscaled = self.low + (self.high - self.low) * self.mean
        means = [float(mean) if count else None for mean, count in zip(unscaled, pulls, strict=True)]
        return list(map(ArmSummary, self.arms, pulls, pending, means, low.tolist(), high.tolist(), strict=True))

    def to_json(self) -> str:
        """Return all state, the random generator's included, so that `from_json` resumes exactly."""
        state = {key: value for key, value in vars(self).items() if key not in DERIVED}
        state |= {field: state[field].tolist() for field in self.fresh}
        return json.dumps({"format": 1, "policy": self.name, "state": state | {"rng": self.rng.bit_generator.state}})

    def __repr__(self) -> str:
        rewards = int(self.count.sum())
        return f"<{type(self).__name__}: {len(self.arms):,} arms, {rewards:,} rewards, best {self.best!r}>"

    # The methods below make up a policy's rule. `at` is an index into `cells` that picks one arm in each run.

    @abstractmethod
    def priorities(self) -> Floats:
        """Return each arm's priority. The first arm with the highest priority is pulled."""

    def pulled(self, at: Any) -> None:
        self.cells.asked[at] += 1

    def rewarded(self, at: Any, reward: Any) -> None:
        cells = self.cells
        cells.count[at] = count = cells.count[at] + 1
        cells.mean[at] += (reward - cells.mean[at]) / count

    def leader(self) -> Array:
        """Return the arm with the best mean after adding the rewards 0 and 1, so that one lucky try cannot lead."""
        return np.asarray(np.where(self.count > 0, (self.mean * self.count + 1) / (self.count + 2), -1).argmax(axis=-1))

    def bounds(self) -> tuple[Floats, Floats]:
        """Return Hoeffding's bounds, with the risk shared among all arms and all counts."""
        count = np.maximum(self.count, 1e-12)
        radius = np.sqrt(np.log(4 * len(self.arms) * np.maximum(count, 1) ** 2 / self.risk) / (2 * count))
        return self.mean - radius, self.mean + radius

    def shown_bounds(self) -> tuple[Floats, Floats]:
        return self.bounds()

    def settled(self) -> Array:
        low, high = self.bounds()
        return np.asarray((high >= np.take_along_axis(low, self.leader()[..., None], -1)).sum(axis=-1) == 1)

    def _take(self, slot: int, reward: float) -> None:
        if self.cells.asked[slot] == self.cells.count[slot]:  # A trial that nobody asked for counts all the same.
            self.pulled(slot)
            self.time += 1
        self.rewarded(slot, reward)

    def _slot(self, arm: Any) -> int:
        try:
            return self.slots[arm]
        except KeyError, TypeError:
            raise FewlabelError(f"Unknown arm {arm!r}. The arms are {listing(self.arms)}.") from None

    def _scaled(self, reward: Any) -> float:
        try:
            if self.low <= reward <= self.high:
                return (float(reward) - self.low) / (self.high - self.low)
        except TypeError, ValueError:
            pass
        raise FewlabelError(f"A reward must be a number from {self.low:g} to {self.high:g}, not {reward!r}.")


def make_policy(name: str, arms: Iterable[Arm] | int, trials: int | None = None, **options: Any) -> Policy:
    if name not in POLICIES:
        raise FewlabelError(f"Unknown policy {name!r}. Use one of {', '.join(POLICIES)}.")
    if name in PLANNED:
        if trials is None:
            raise FewlabelError(f"The policy {name!r} plans its trials in advance. Pass --trials N.")
        options[PLANNED[name]] = trials
    return POLICIES[name](arms, **options)


def from_json(text: str) -> Policy:
    try:
        saved = json.loads(text)
        if saved["format"] != 1:
            raise ValueError("it comes from a newer fewlabel")
        policy, state = object.__new__(POLICIES[saved["policy"]]), saved["state"]
        vars(policy).update(state, **{field: np.array(state[field], float) for field in policy.fresh})
        policy.rng, policy.slots = np.random.default_rng(), {arm: slot for slot, arm in enumerate(state["arms"])}
        policy.rng.bit_generator.state = state["rng"]
        policy.bind()
    except (ValueError, KeyError, TypeError) as error:
        raise FewlabelError(f"This is not a saved policy that can be read: {error}.") from error
    return policy
