"""Why a recorded run failed, found by running it again with changes undone."""
