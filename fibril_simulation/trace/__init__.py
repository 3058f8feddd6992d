"""Traces: Frames in an MCAP file, written, read and compared. Nothing here needs MuJoCo or ROS."""
