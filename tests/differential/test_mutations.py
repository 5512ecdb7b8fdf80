"""Short, seeded runs of `python -m fuzz.mutations` and `python -m fuzz.readers`."""

from collections import Counter

import pytest

from fuzz import readers
from fuzz.mutations import FAULT, REQUIRED_AGREEMENT, agreement, trials
from fuzz.seeds import LIT_TESTS, seeds_in


def test_mutated_programs_cause_no_fault_and_get_upstreams_verdict():
    results = list(trials(seeds_in(LIT_TESTS / "verifier"), count=3000, seed=1))
    assert [f"{trial.program}\n{trial.detail}" for trial in results if trial.outcome == FAULT] == []
    assert agreement(Counter(trial.outcome for trial in results)) >= REQUIRED_AGREEMENT
    assert 300 < sum(trial.is_accepted for trial in results) < 2700, "the mutants must try both verdicts"


@pytest.mark.parametrize("name", readers.READERS)
def test_a_reader_uses_or_refuses_each_mutant(name):
    assert set(readers.outcomes(name, 100)) == {readers.USED, readers.REFUSED}
