"""Scoring answers: by code, by the standard libraries, by a judge model or by a user's function."""

from folkmoot.metrics.case import Case, Metric, Scores, with_answer
from folkmoot.metrics.judged import Rubric
from folkmoot.metrics.registry import COMPUTED, METRICS, check_data, find_metrics
from folkmoot.metrics.scoring import JUDGE_FAILED, forecast_scoring, score

__all__ = [
    "COMPUTED",
    "JUDGE_FAILED",
    "METRICS",
    "Case",
    "Metric",
    "Rubric",
    "Scores",
    "check_data",
    "find_metrics",
    "forecast_scoring",
    "score",
    "with_answer",
]
