"""A module for each ROS message type that the node publishes from a value, or takes as a command."""
