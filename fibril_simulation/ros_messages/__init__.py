"""IDs to topics, and values to and from ROS messages. Nothing here needs ROS."""
