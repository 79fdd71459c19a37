"""The bound on recall, the ranking and the near-copies, against independent answers."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.stats import hypergeom
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from fewlabel import recipe
from fewlabel.answers.sought import mistaken_for
from fewlabel.heads import relevance
from fewlabel.training.near_copies import Copies, sets_of_texts
from fewlabel.training.terms import Terms
from fewlabel.trust.recall import Tally, fewest_missed


def tally(size, picks, draws, aim=0.95):
    is_drawn = np.arange(len(picks) + len(draws)) >= len(picks)
    return Tally(size, np.array([*picks, *draws], float), is_drawn, np.full(len(draws), aim))


@given(st.integers(0, 3000), st.sampled_from([0.5, 0.8, 0.9, 0.95, 0.99, 1]))
def test_the_fewest_missed_items_that_break_a_recall(found, recall):
    missed = fewest_missed(found, recall)
    assert 100 * found < round(100 * recall) * (found + missed)
    assert 100 * found >= round(100 * recall) * (found + missed - 1)


@pytest.mark.parametrize("aim", [0.7, 0.95])
def test_the_bets_on_the_true_total_are_fair_over_every_order(aim):
    wealth = [
        tally(30, [1] * 14, np.isin(range(9), places), aim)._wealth(17).sum(axis=0)[-1]
        for places in combinations(range(16), 3)
    ]
    assert np.mean(wealth) == pytest.approx(1)


@pytest.mark.parametrize(("found", "missed"), [(10, 1), (19, 2), (37, 2), (38, 3)])
def test_the_bound_is_ever_wrong_in_at_most_one_order_of_twenty(found, missed):
    unread = {1: 200, 2: 45, 3: 22}[missed]
    wrong = [
        tally(found + unread, [1] * found, np.isin(range(unread), places))._rules_out(found + missed)
        for places in combinations(range(unread), missed)
    ]
    assert 0.03 < np.mean(wrong) <= 0.05


@pytest.mark.parametrize("found", [20, 41, 100, 1000])
def test_a_proof_is_hardly_longer_than_a_hypergeometric_test_of_a_fixed_size(found):
    unread = 2000
    fixed = int(np.argmax(hypergeom.pmf(0, unread, fewest_missed(found, 0.95), np.arange(unread)) <= 0.05))
    draws = tally(found + unread, [1] * found, []).draws_left(0.95)
    assert fixed <= draws <= 1.04 * fixed + 1
    assert tally(found + unread, [1] * found, [0] * (draws + 2)).proves(0.95)
    assert not tally(found + unread, [1] * found, [0] * (fixed - 1)).proves(0.95)


@given(st.integers(0, 10**6))
def test_the_bound_is_the_largest_total_that_is_not_ruled_out(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(1, 150))
    relevant = (rng.random(count) < np.linspace(0.9, 0, count) ** 3).astype(float)
    is_drawn = rng.random(count) < np.linspace(0, 1.5, count)
    relevant[is_drawn & (rng.random(count) < 0.03)] = np.nan
    one = Tally(160, relevant, is_drawn, rng.choice([0.8, 0.95], is_drawn.sum()))
    standing = [total for total in range(one.found, one.found + one.unread + 1) if not one._rules_out(total, one.start)]
    assert one.most == max(standing) or (max(standing), one.most) == (one.found, one.found + 1)


def test_a_draw_with_no_answer_counts_as_relevant_but_not_as_found():
    draws = [0] * 700
    assert tally(1040, [1] * 40, draws).proves(0.95)
    skipped = tally(1040, [1] * 40, [np.nan, *draws[1:]])
    assert not skipped.proves(0.95) and skipped.found == 40


@pytest.mark.parametrize("is_drawn", [False, True])
def test_finds_that_the_draws_had_ruled_out_make_the_proof_begin_again(is_drawn):
    def later(finds, draws=0):
        relevant = np.r_[[1] * 40, [0] * 660, [1] * finds, [0] * draws]
        drawn = np.r_[[False] * 40, [True] * 660, [is_drawn] * finds, [True] * draws].astype(bool)
        return Tally(1040, relevant, drawn, np.full(drawn.sum(), 0.95))

    assert [later(finds).most for finds in range(4)] == [42, 42, 43, 380]
    assert not later(3, 200).proves(0.95) and later(3, 230).proves(0.95)


def test_the_ranking_is_weighted_ridge_regression_around_the_pools_mean(monkeypatch):
    monkeypatch.setattr(relevance, "TOLERANCE", 1e-6)
    monkeypatch.setattr(relevance, "MOST_STEPS", 100)
    rng = np.random.default_rng(0)
    rows, prior = rng.random((80, 30), np.float32), rng.random(80, np.float32) / 10
    found, rejected = np.arange(5), np.arange(5, 25)
    scores = relevance.relevance(relevance.Vectors(csr_array(rows[:, :10]), rows[:, 10:]), found, rejected, prior)
    centred = (rows - rows.mean(axis=0)) / np.sqrt(rows.var(axis=0).sum())
    targets = np.repeat([1, recipe.REJECTED_SCORE], [5, 20]) - prior[:25]
    weights = np.repeat([recipe.FOUND_WEIGHT, recipe.REJECTED_WEIGHT / 4], [5, 20])
    expected = Ridge(fit_intercept=False).fit(centred[:25], targets, weights).predict(centred) + prior
    assert scores == pytest.approx(expected, abs=1e-4)


def test_the_words_are_weighted_as_scikit_learn_does():
    texts = ["Red red fox", "a RED hen, a fox!", "", "Straße ünd 東京", "hen hen hen"]
    words = Terms.of([texts[:2], texts[2:]]).words
    theirs = TfidfVectorizer(sublinear_tf=True, token_pattern=r"[東京]|\w+").fit_transform(texts)
    assert (words @ words.T).toarray() == pytest.approx(recipe.TERM_SHARES[0] * (theirs @ theirs.T).toarray(), abs=1e-5)


def paper(rng, words=120):
    title, abstract = (" ".join(f"w{number}" for number in rng.integers(0, 3000, size)) for size in (9, words))
    return f"{title}\n{abstract}"


def test_near_copies_are_the_pairs_that_a_comparison_of_all_finds():
    rng = np.random.default_rng(0)
    texts = [paper(rng) for _ in range(300)]
    texts += [f"{text.upper()} Copyright 2020 by the authors." for text in texts[:40]]
    texts += [text.split("\n")[0] + "." for text in texts[30:50]]  # A database that has no abstract.
    texts += [text.split("\n")[0] + "\n" + paper(rng) for text in texts[60:70]]  # Another paper with that title.
    texts += ["I do want to keep my card, thank you", "I do not want to keep my card, thank you"]
    texts += ["Ann owes Bob money, and Bob is not a liar", "Bob owes Ann money, and Ann is not a liar"]
    firsts = Copies(sets_of_texts(Terms.of([texts]), lambda at: [texts[one] for one in at])).among(range(len(texts)))
    assert firsts == {300 + n: n for n in range(40)} | {340 + n: 30 + n for n in range(20)}


@pytest.mark.parametrize(
    ("sought", "new", "others", "meant"),
    [
        ("fraud", ["Yes", "no"], ["fraud", "not fraud"], "Yes"),
        ("relevant", ["1", "0"], [], "1"),
        ("relevant", ["relevent"], ["other"], "relevent"),
        ("relevant", ["rleevant"], [], "rleevant"),
        ("fraud", ["frauds"], ["a", "b"], "frauds"),
        ("relevant", ["irrelevant", "no", "0"], [], None),
        ("include", ["wrong drug", "Include (RCT)"], ["wrong age"], "Include (RCT)"),
        ("include", ["INCL"], ["wrong age"], "INCL"),
        ("include", ["exclude - animals", "maybe"], [], "maybe"),
        ("rct", ["no", "rcts"], [], "rcts"),
        ("oil", ["oil seed", "grain"], [], None),
        ("1", ["0", "10", "2"], [], None),
        ("topic_a", ["topic_b"], [], None),
        ("7", ["1"], [], None),
        ("no", ["yes"], [], None),
        ("grade a", ["grade b"], [], None),
        ("class_1", ["class_2"], [], None),
        ("greeting", ["yes"], ["weather", "goodbye"], None),
    ],
)
def test_a_label_that_means_the_class_is_told_from_another_class(sought, new, others, meant):
    assert mistaken_for(sought, new, others) == meant
