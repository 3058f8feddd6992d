"""Firmware above the motors: one module for each `type`."""
