from itertools import permutations

import numpy as np
import pytest
from conftest import blobs
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import hypergeom
from sklearn.calibration import calibration_curve
from sklearn.metrics import cohen_kappa_score

from fewlabel import Learner
from fewlabel.tasks import task_named
from fewlabel.trust import Sample, calibration, rounding, stopping
from fewlabel.trust.audit import RISK, SHARES, Audit, risk_of, weights_for
from fewlabel.trust.betting import ALL_STAKES, BOLD_STAKES, Total
from fewlabel.trust.held_out import held_out, likely_mistakes
from fewlabel.trust.planning import cheapest_proof
from fewlabel.trust.sample import random_order


def population(rng, size=2000, overconfidence=1.0):
    confidence = rng.beta(4, 0.4, size).astype(np.float32)
    return confidence, rng.random(size) < overconfidence * (1 - confidence)


def audited(audit, wrong, count, skips=None):
    asked = audit.order[:count]
    marks = 1.0 * wrong[audit.items[asked]]
    if skips is not None:
        marks[skips[audit.items[asked]]] = np.nan
    return Total(Sample.of_draws(audit.weights, asked, ~np.isnan(marks)), marks)


def certify(audit, errors, accuracy, risk):
    is_open = np.ones(len(audit.items), bool)
    is_open[errors.sample.rows[errors.sample.is_blind]] = False
    return audit.certify(errors, accuracy, risk, is_open)


@pytest.mark.parametrize("overconfidence", [1, 3])
@pytest.mark.parametrize("skip_hard_items", [False, True])
def test_intervals_and_certificates_fail_at_most_five_times_in_a_hundred(overconfidence, skip_hard_items):
    rng = np.random.default_rng(0)
    confidence, wrong = population(rng, overconfidence=overconfidence)
    bad_intervals = bad_certificates = covering = 0
    for _ in range(runs := 100):
        audit = Audit.draw(np.arange(2000), np.zeros(2000, int), confidence, rng)
        skips = wrong & (rng.random(2000) < 0.7) if skip_hard_items else None
        looks = [audited(audit, wrong, count, skips) for count in (100, 250, 500)]
        interval = looks[-1].interval(RISK).scaled(-1 / 2000, 1)  # it is the narrowest of all those on the way
        bad_intervals += not interval.low <= 1 - wrong.mean() <= interval.high
        sets = [audit.items[certify(audit, look, 0.9, RISK).covered] for look in looks]
        bad_certificates += any(len(items) and wrong[items].mean() > 0.1 for items in sets)
        covering += len(sets[-1]) > 600
    assert max(bad_intervals, bad_certificates) <= 0.05 * runs
    assert covering > (0.9 if overconfidence == 1 else 0.25) * runs


@pytest.mark.parametrize("is_split", [True, False])
def test_certificates_keep_their_promise_only_because_the_risk_is_split_among_the_sets(is_split):
    """Every set that could be covered just misses the target, so each is one more chance of a false certificate."""
    rng, size = np.random.default_rng(0), 2000
    wrong = np.diff(np.ceil(0.305 * np.arange(size + 1))) > 0
    false = 0
    for _ in range(runs := 500):
        audit = Audit.draw(np.arange(size), np.zeros(size, int), np.linspace(1, 0.99, size), rng)
        certificate = certify(audit, audited(audit, wrong, 600), 0.7, RISK if is_split else RISK * len(SHARES))
        false += certificate.covered.any() and wrong[audit.items[certificate.covered]].mean() > 0.3
    assert (false <= 0.05 * runs) == is_split


def test_the_bound_is_valid_and_not_slack_over_many_samples():
    rng = np.random.default_rng(1)
    weights, wrong = rng.uniform(1, 4, 400), np.arange(400) < 40
    weights[:20] = 1  # errors hide where the sample looks least
    bounds = []
    for _ in range(400):
        order = np.argsort(rng.exponential(size=400) / weights)[:200]
        draws = Total(Sample.of_draws(weights, order), 1.0 * wrong[order])
        bounds.append([draws.least(0.2), draws.most(0.2), draws.estimate()])
    fewest, most, estimate = np.transpose(bounds)
    assert 0.01 < np.mean(most < 40) <= 0.2
    assert np.mean(fewest > 40) <= 0.2
    assert estimate.mean() == pytest.approx(40, rel=0.06)


@given(st.integers(0, 999), st.integers(1, 300))
def test_an_anytime_bound_is_no_tighter_than_the_exact_fixed_size_one_without_errors(seed, count):
    size = count + int(np.random.default_rng(seed).integers(0, 3000))
    draws = Total(Sample.of_draws(np.ones(size), np.arange(count)), np.zeros(count))
    exact = int((hypergeom.pmf(0, size, np.arange(size + 1), count) > 0.05).sum()) - 1
    assert exact <= draws.most(0.05) <= 2 * exact + 1


@pytest.mark.parametrize("risk", [0.2, 0.9])
def test_clearing_and_skipping_with_the_errors_in_view_break_no_bound(risk):
    """The person clears right rows once the bets go well, and skips wrong ones. Values have both signs."""
    rng, size = np.random.default_rng(0), 300
    values, weights = rng.choice([-1.0, 0, 1], size, p=[0.05, 0.85, 0.1]), rng.uniform(1, 3, size)
    too_low = 0
    for _ in range(runs := 400):
        order = random_order(weights, rng).tolist()
        cleared = [
            row for row in range(size) if row not in order[:40] and (values[row] == 0) == (values[order[:40]].sum() < 2)
        ]
        rows = np.array([*order[:40], *cleared[:100], *(row for row in order[40:] if row not in cleared[:100])][:220])
        is_drawn = ~np.isin(rows, cleared[:100])
        is_skipped = is_drawn & (values[rows] == 1) & (rng.random(220) < 0.3)
        sample = Sample(weights, rows, is_drawn, is_drawn & ~is_skipped)
        too_low += Total(sample, np.where(is_skipped, np.nan, values[rows]), -1).most(risk) < values.sum()
    assert too_low <= risk * runs
    assert too_low > 0.2 * runs or risk == 0.2  # So a bound that spent too much would be caught.


def test_the_wealth_is_fair_at_the_true_total_over_every_possible_order():
    weights, values = np.array([1.0, 2, 1.5, 3, 1]), np.array([1.0, 0, -1, 1, 0])
    mean = np.zeros(len(ALL_STAKES))
    for first, second in permutations(range(5), 2):
        cleared = min({0, 1, 2, 3, 4} - {first})  # The choice may depend on the first draw.
        if second != cleared:
            rows, is_drawn = np.array([first, cleared, second]), np.array([True, False, True])
            chance = weights[first] / weights.sum() * weights[second] / (weights.sum() - weights[rows[:2]].sum())
            total = Total(Sample(weights, rows, is_drawn, is_drawn), values[rows], -1)
            mean += chance * np.exp(total.log_wealth(values.sum(), ALL_STAKES)[:, -1])
    assert mean == pytest.approx(1)


def test_the_plan_forecasts_the_draws_that_a_proof_takes():
    rng = np.random.default_rng(0)
    doubts = np.sort(rng.beta(0.3, 15, 20_000))[::-1]
    weights, taken = weights_for(doubts), []
    plan = cheapest_proof(doubts, weights, 1000, 0.035)
    for _ in range(15):
        wrong, order = 1.0 * (rng.random(20_000) < doubts), random_order(weights, rng)
        totals = (
            (count, Total(Sample.of_draws(weights, order[:count]), wrong[order[:count]]))
            for count in range(50, 3000, 10)
        )
        taken.append(next(count for count, total in totals if total.most(0.035, BOLD_STAKES) - total.known <= 1000))
    assert plan.clears == 0
    assert 0.7 < np.mean(taken) / plan.draws < 1.3


@pytest.mark.parametrize("count", [20, 40, 200])
def test_conformal_intervals_cover_nine_in_ten_for_nearly_every_sample(count):
    """The scores are uniform, so a factor is its own coverage."""
    samples = np.random.default_rng(0).random((1000, count))
    factors = [calibration.conformal_factor(scores, 0.9, 0.05) for scores in samples]
    assert factors == [None] * 1000 if count == 20 else 0.005 < np.mean(np.array(factors) < 0.9) <= 0.06


@given(st.floats(0, 1), st.floats(0, 1), st.sampled_from([1e-3, 1, 1e6]))
def test_bounds_are_rounded_outwards(one, other, scale):
    low, high = sorted((round(one, 9), round(other, 9)))
    shown = rounding.percents({"estimate": low, "low": low, "high": high})
    assert float(shown["low"][:-1]) - 1e-9 <= 100 * low <= 100 * high <= float(shown["high"][:-1]) + 1e-9
    if low < high:
        shown = rounding.amounts({"estimate": low * scale, "low": low * scale, "high": high * scale})
        ends = [float(shown[end].replace(",", "")) / scale for end in ("low", "high")]
        assert ends[0] - 1e-11 <= low <= high <= ends[1] + 1e-11


def test_round_bounds_stay_as_they_are():
    shown = rounding.percents({"estimate": 0.99, "low": 0.57, "high": 1.0})
    assert rounding.with_range(shown) == "99.0% (57.0% to 100.0%)"


def test_the_risks_of_all_audits_sum_to_five_percent():
    assert sum(map(risk_of, range(1, 100_000))) == pytest.approx(0.05, abs=1e-6)


def test_the_forecast_of_more_answers_is_about_right():
    rng = np.random.default_rng(2)
    confidence, wrong = population(rng, 20_000)
    ratios = []
    for _ in range(9):
        audit = Audit.draw(np.arange(20_000), np.zeros(20_000, int), confidence, rng)
        early = certify(audit, audited(audit, wrong, 60), 0.95, RISK)
        assert not early.covered.any()
        later = certify(audit, audited(audit, wrong, 60 + early.more_answers), 0.95, RISK)
        ratios.append(later.covered.sum() / early.would_cover)
    assert 0.8 < np.median(ratios) < 1.2


@pytest.mark.parametrize("true_temperature", [0.5, 1, 2.5])
def test_the_temperature_is_recovered(true_temperature):
    rng = np.random.default_rng(0)
    logits = 3 * rng.normal(size=(3000, 5))
    targets = (logits / true_temperature + rng.gumbel(size=logits.shape)).argmax(axis=1)
    fitted = calibration.fit_temperature(softmax(logits, axis=1), targets, np.ones(3000))
    assert fitted == pytest.approx(true_temperature, rel=0.12)


def test_reliability_equals_scikit_learns():
    confidence, wrong = population(np.random.default_rng(0))
    bins = calibration.reliability(confidence, ~wrong, np.ones(2000))
    accuracy, mean_confidence = calibration_curve(~wrong, confidence, n_bins=10, strategy="uniform")
    assert np.allclose([one[:2] for one in bins], np.c_[mean_confidence, accuracy])
    assert calibration.calibration_error(bins) < 0.03


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abd")), max_size=40))
def test_agreement_is_cohens_kappa(pairs):
    before, after = np.array([("a", "a"), ("b", "b"), *pairs]).T
    assert task_named("classification").agreement(before, after) == pytest.approx(cohen_kappa_score(before, after))


def test_classes_seen_once_raise_the_chance_of_unseen_ones():
    chances = [stopping.unseen_class_chance(counts) for counts in ([], [1, 1, 1, 9], [1, 20, 30], [20, 30])]
    assert chances == sorted(chances, reverse=True)
    assert chances[1] > 0.9 > 0.01 > chances[-1]


@pytest.mark.parametrize("head", ["auto", "softmax"])
def test_flipped_labels_top_the_list_even_when_their_copies_are_flipped_too(head):
    X, y = blobs(200, width=70, spread=1)
    X, given = np.vstack([X, X[:1]]), np.append(y, y[0])
    given[[0, 200, 7, 31]] = (given[[0, 200, 7, 31]] + 1) % 3
    learner = Learner(X, head=head)
    learner.tell([*range(60), 200], given[[*range(60), 200]])
    doubts = likely_mistakes(learner.fitted_head(), learner.pool, learner.examples)
    assert {doubt.item for doubt in doubts[:4]} == {0, 200, 7, 31}
    assert all(learner.model_classes[doubt.suggested] == y[doubt.item % 200] for doubt in doubts[:4])


def test_held_out_predictions_know_nothing_of_their_own_labels():
    rng = np.random.default_rng(0)
    learner = Learner(rng.normal(size=(120, 200)))
    learner.tell(range(120), rng.integers(2, size=120))
    examples = learner.examples
    probabilities = held_out(learner.fitted_head(), learner.pool, examples, np.arange(120))
    assert np.mean(probabilities.argmax(axis=1) == examples.targets) < 0.65
