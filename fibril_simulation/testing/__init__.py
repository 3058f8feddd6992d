"""Tests of a team's own code: running them, keeping their failures, and reporting to CI."""
