"""Diagnose a log: bytes → lines → records → hits of a rule → an explanation."""

from joinwatch.diagnosis.logs.explainer import LogExplainer, explain_log
from joinwatch.diagnosis.logs.explanation import Explanation, LogFinding

__all__ = ["Explanation", "LogExplainer", "LogFinding", "explain_log"]
