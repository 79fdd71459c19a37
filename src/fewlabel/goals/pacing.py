"""When a search turns from the likeliest items to random draws, and what is still ahead.

All this is forecast, and changes only the cost. Whether the recall is proven is read from the draws alone.
"""

from typing import NamedTuple

import numpy as np

from fewlabel import recipe
from fewlabel.auditing.search import Search
from fewlabel.trust.recall import fewest_missed, share_to_draw

FEWEST_FOR_AN_ESTIMATE = 20  # Answers to the goal's own questions.


class Pace(NamedTuple):
    draws_left: int  # What the proof still takes, if no draw is relevant.
    patience: float  # After this many picks in a row that found nothing, only draws are asked.
    dry_picks: int
    dry_draws: int  # The draws that have gone out since the last find.

    @classmethod
    def of(cls, search: Search, recall: float) -> Pace:
        draws_left = search.tally.draws_left(recall)
        last_find = search.read_at[search.is_found].max(initial=0)
        dry_draws = sum(draw.first > last_find for draw in search.draws.values())
        patience = max(recipe.SEARCH_PATIENCE * (draws_left + dry_draws), recipe.LEAST_PATIENCE)
        return cls(draws_left, patience, _dry_picks(search), dry_draws)

    def draws_due(self, count: int) -> int:
        """The longer the picks find nothing, the more draws are mixed in. One may meet a kind that was missed."""
        if self.dry_picks >= self.patience:
            return count
        due = self.dry_picks * (self.dry_picks / self.patience) ** 2 * recipe.DRAWS_PER_DRY_PICK
        return int(np.clip(due - self.dry_draws, 0, count))


def scouting_turns(search: Search, out: int, count: int, has_lead: bool, has_hint: bool) -> range:
    """Say which of the next picks look for something unlike all that was read, and not for the likeliest item."""
    if has_lead and _dry_picks(search) < recipe.SCOUT_AFTER:
        return range(0)
    every = recipe.PICKS_PER_SCOUT if has_lead else 2 if has_hint else 1
    return range(-(len(search.read) + out + 1) % every, count, every)


def _dry_picks(search: Search) -> int:
    start = int(np.flatnonzero(search.is_found).max(initial=-1)) + 1
    return int((search.is_asked & ~search.is_drawn)[start:].sum())


def estimate_left(search: Search) -> float | None:
    """Estimate the relevant items that are unread, from how fast the picks' finds dwindle and from the draws."""
    if search.is_asked.sum() < FEWEST_FOR_AN_ESTIMATE or not search.tally.unread:
        return None if search.tally.unread else 0
    is_pick = search.is_asked & ~search.is_drawn
    earlier, later = (float(half.sum()) for half in np.array_split(search.is_found[is_pick], 2))
    dwindling = min((later + 1) / (earlier + 1), recipe.SLOWEST_DWINDLING)
    expected = recipe.LEAST_LEFT + later * dwindling / (1 - dwindling)
    # That is the mean of a gamma prior, and each draw shows a share of the unread items.
    exposure, finds = search.is_drawn.sum() / search.tally.unread, search.is_found[search.is_drawn].sum()
    return float(
        min((recipe.ESTIMATE_WEIGHT + finds) / (recipe.ESTIMATE_WEIGHT / expected + exposure), search.tally.unread)
    )


def answers_left(search: Search, recall: float) -> int:
    pace, unread, left = Pace.of(search, recall), search.tally.unread, estimate_left(search) or 0
    if pace.dry_picks >= pace.patience or pace.draws_left < pace.patience:
        return max(min(pace.draws_left, unread), 1)
    picks = min(pace.patience - pace.dry_picks + recipe.PICKS_PER_FIND * left, unread)
    # The draws so far have earned this share of the proof.
    undone = pace.draws_left / max(share_to_draw(fewest_missed(search.tally.found, recall)) * unread, 1)
    share = share_to_draw(fewest_missed(search.tally.found + left, recall), min(left, recipe.LATE_FINDS))
    return max(round(picks + min(undone * share, 1) * (unread - picks)), 1)
