"""SDFormat, the language of Gazebo worlds and models, converted into MJCF."""
