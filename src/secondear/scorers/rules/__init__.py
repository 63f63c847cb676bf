"""The user's rules. Each gives a pass or a fail, and a violation points at its turn."""

from secondear.scorers.rules.checks import RuleChecks

__all__ = ["RuleChecks"]
