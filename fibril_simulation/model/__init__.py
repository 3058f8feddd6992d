"""Models: reading MJCF, MJB, URDF and xacro, placing them in a scene, and editing what MuJoCo compiles."""
