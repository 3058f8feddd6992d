"""Looking at a run. All of it works from Frames, and none of it can change one."""
