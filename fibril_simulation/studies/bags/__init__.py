"""A real robot's bag, and what its messages show. Calibration and `conform` share these."""
