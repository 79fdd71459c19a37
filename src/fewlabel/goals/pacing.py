"""When a search turns from the likeliest items to random draws, and what is still ahead.

All this is forecast, and changes only the cost. Whether the recall is proven is read from the draws alone.
"""

from typing import NamedTuple

import numpy as np

from fewlabel import recipe
from fewlabel.auditing.search import Search
from fewlabel.trust.recall import fewest_missed, share_to_draw

FEWEST_FOR_AN_ESTIMATE = 20  # Answers to the goal's own questions.
STEADY = 0.4  # Finds have not slowed if the later half of the picks has this share of them.


class Pace(NamedTuple):
    draws_left: int  # What the proof still takes, if no draw is relevant.
    picks_left: int  # Draws begin after this many more picks that find nothing.

    @classmethod
    def of(cls, search: Search, recall: float) -> Pace:
        draws_left, finds = search.tally.draws_left(recall), np.flatnonzero(search.is_found)
        patience, dry_picks = float(recipe.LEAST_PATIENCE), _dry_picks(search)
        # A draw that finds something gets only a short look for its like, since most are lone stragglers.
        if not search.is_drawn[finds[-1:]].any():
            # Where the proof will read nearly all items anyway, picks cost nearly nothing.
            spared = max(1 - share_to_draw(fewest_missed(len(finds), recall)), recipe.LEAST_SPARED)
            share = max(recipe.PATIENCE_PER_DRAW, recipe.PATIENCE_COST / spared)
            earlier_picks = int((search.is_asked & ~search.is_drawn).sum()) - dry_picks
            patience = max(share * draws_left + recipe.PATIENCE_PER_PICK * earlier_picks, patience)
        return cls(draws_left, max(round(patience) - dry_picks, 0) if draws_left else 0)


class Estimate(NamedTuple):
    left: float
    is_low: bool  # Finds still come steadily, so there may be many more.


def scouting_turns(search: Search, out: int, count: int, has_lead: bool) -> range:
    """Say which of the next picks look for something unlike all that was read, and not for the likeliest item."""
    if has_lead and _dry_picks(search) < recipe.SCOUT_AFTER:
        return range(0)
    every = recipe.PICKS_PER_SCOUT if has_lead else 2
    return range(-(len(search.read) + out + 1) % every, count, every)


def estimate_left(search: Search) -> Estimate | None:
    """Estimate the relevant items that are unread, from how fast the picks' finds dwindle and from the draws."""
    if not (unread := search.tally.unread):
        return Estimate(0, False)
    if search.is_asked.sum() < FEWEST_FOR_AN_ESTIMATE or not (search.is_found.any() or search.is_drawn.any()):
        return None
    picks = search.is_found[search.is_asked & ~search.is_drawn]
    # The later half's finds count for less if they have since dried up.
    later = min(int(picks[len(picks) // 2 :].sum()), 3 * int(picks[3 * len(picks) // 4 :].sum()) + 2)
    share = later / max(int(picks.sum()), 1)
    expected = recipe.LEAST_LEFT + recipe.LEFT_PER_FIND * search.tally.found + recipe.LEFT_PER_LATE_FIND * later * share
    # That is the mean of a gamma prior, and each draw shows a share of the unread items.
    exposure, finds = search.is_drawn.sum() / unread, search.is_found[search.is_drawn].sum()
    left = (recipe.ESTIMATE_WEIGHT + finds) / (recipe.ESTIMATE_WEIGHT / expected + exposure)
    return Estimate(
        min(float(left), unread), share >= STEADY and _dry_picks(search) < FEWEST_FOR_AN_ESTIMATE / 2 and not exposure
    )


def answers_left(search: Search, recall: float, left: float) -> int:
    pace, unread, found = Pace.of(search, recall), search.tally.unread, search.tally.found
    if search.draws or not pace.picks_left:
        return max(min(len(search.owed) + pace.picks_left + pace.draws_left, unread), 1)
    picks = min(pace.picks_left + recipe.PICKS_PER_FIND * left, unread)
    share = share_to_draw(fewest_missed(found + left, recall), min(left, recipe.LATE_FINDS))
    return max(round(picks + share * (unread - picks)), 1)


def _dry_picks(search: Search) -> int:
    start = int(np.flatnonzero(search.is_found).max(initial=-1)) + 1
    return int((search.is_asked & ~search.is_drawn)[start:].sum())
