from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecr_server.ranking import recall as recall_module
from ecr_server.ranking.recall import THRESHOLDS, RecallController, worth_asking


@given(st.lists(st.floats(0.001, 1), min_size=1, max_size=8), st.floats(0.001, 0.9))
def test_the_count_is_the_best_of_all_counts(odds, threshold):
    chances = np.sort(np.array(odds[1:]) / sum(odds))[::-1]

    def gain(count):
        questions = sum((place + 1) * chances[place] for place in range(count)) + count * (1 - chances[:count].sum())
        return chances[:count].sum() - threshold * questions

    [chosen] = worth_asking(chances, np.array([threshold]))
    assert gain(chosen) == pytest.approx(max(map(gain, range(len(chances) + 1))), abs=1e-9)


def annotate(recall, new_event_odds, long_shots=1, targets=3000):
    """Unlikely candidates are right `long_shots` times as often as the ranker thinks. Also gives the true recall."""
    generator = np.random.default_rng(0)
    controller, found, links = RecallController.opening(THRESHOLDS / 100), 0, 0
    for _ in range(targets):
        odds = np.sort(np.exp(generator.normal(-3, 3, 6)))[::-1] / new_event_odds
        true_odds, places = odds * np.where(odds < 0.3, long_shots, 1), np.arange(len(odds))
        truth = np.searchsorted((true_odds / (true_odds.sum() + 1)).cumsum(), generator.random())
        count = controller.questions(chances := odds / (odds.sum() + 1), recall, generator.random())
        controller = controller.after(chances, places < min(truth, count), (places == truth) & (truth < count))
        found, links = found + (truth < count), links + (truth < len(chances))
    return controller, found / links


@pytest.mark.parametrize("recall", [0.8, 0.97])
@pytest.mark.parametrize("new_event_odds", [0.5, 2])
def test_true_probabilities_deliver_the_recall_even_from_a_wrong_prior(recall, new_event_odds):
    controller, delivered = annotate(recall, new_event_odds)
    assert delivered == pytest.approx(recall, abs=(1 - recall) / 3)
    tally = controller.tally()
    assert tally.missed == pytest.approx(tally.found / delivered - tally.found, abs=2 * tally.missed_variance**0.5)


@pytest.mark.parametrize("long_shots", [0.4, 2.5])
def test_a_ranker_that_is_wrong_about_its_long_shots_is_partly_corrected_by_the_answers(long_shots):
    corrected = annotate(0.93, 1, long_shots)[1]
    with mock.patch.object(recall_module, "_PRIOR_YESES", 1e9):
        trusting = annotate(0.93, 1, long_shots)[1]
    assert abs(corrected - 0.93) < abs(trusting - 0.93) - 0.005
