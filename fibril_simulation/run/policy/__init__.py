"""A policy: the user's Python function, which controls a run from inside the process."""
