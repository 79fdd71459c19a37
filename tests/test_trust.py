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
from fewlabel.trust import Sample, calibration, stopping
from fewlabel.trust.audit import RISK, SHARES, Audit, risk_of
from fewlabel.trust.betting import Total
from fewlabel.trust.held_out import held_out, likely_mistakes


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
    accuracy, mean_confidence = calibration_curve(~wrong, confidence, n_bins=10)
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
