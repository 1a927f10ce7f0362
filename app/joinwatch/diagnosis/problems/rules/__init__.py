"""Every rule. A later one may read what an earlier one found."""

from joinwatch.diagnosis.problems.rule import Rule

RULES: tuple[Rule, ...] = ()
