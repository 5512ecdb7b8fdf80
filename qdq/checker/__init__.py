"""Holds a lowering to the numerical contract, and gives a proof, a count of inputs tried, or a counterexample."""

from qdq.checker.checking import check
from qdq.checker.verdicts import Counterexample, Verdict, Verdicts

__all__ = ["Counterexample", "Verdict", "Verdicts", "check"]
