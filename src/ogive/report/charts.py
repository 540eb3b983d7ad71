"""Every chart of the reports, as a function that returns a Matplotlib figure."""

from ogive.report.mastery_charts import expected_loss, frontier, length_by_ability, pass_chance, testlet_scores
from ogive.report.measure_charts import dif, error_curve, item_curves, option_curves, person_item_map, score_curve
from ogive.report.study_charts import study_gain, study_reliability
from ogive.report.subscore_charts import borrowing, profiles, subscale_reliability

__all__ = [
    "borrowing", "dif", "error_curve", "expected_loss", "frontier", "item_curves", "length_by_ability", "option_curves",
    "pass_chance", "person_item_map", "profiles", "score_curve", "study_gain", "study_reliability",
    "subscale_reliability", "testlet_scores",
]  # fmt: skip
