"""Pure functions that count answers and ballots."""

from folkmoot.voting.plurality import Camp, Lead, Positions, camps, contenders, plurality

__all__ = ["Camp", "Lead", "Positions", "camps", "contenders", "plurality"]
