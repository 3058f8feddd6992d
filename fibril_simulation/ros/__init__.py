"""The ROS 2 frontend. rclpy is imported nowhere else."""
