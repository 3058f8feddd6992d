"""What is done with whole runs: running, replay, expectations, experiments and calibration."""
