"""A stack: the user's ROS programs, which one command starts for each run."""
