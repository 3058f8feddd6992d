"""The robot soccer frontend: wemu's UDP protocol, and a page to watch and arrange a match. It needs no ROS."""
