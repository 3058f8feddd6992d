"""A stand-in for a robot's hardware, on MuJoCo."""
