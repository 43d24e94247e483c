"""Pure functions that count answers and ballots."""

from folkmoot.voting.plurality import Camp, Lead, Positions, camps, contenders, plurality
from folkmoot.voting.pooling import answer_probability

__all__ = ["Camp", "Lead", "Positions", "answer_probability", "camps", "contenders", "plurality"]
