"""URDF: gathering its meshes, and translating it into MJCF."""
