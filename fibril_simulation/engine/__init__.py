"""The Plan, the Instance and the tick."""
