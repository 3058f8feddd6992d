"""Shrinking a failing run to a least Scenario that fails in the same way."""
