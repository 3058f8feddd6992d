"""Sensors: one module for each `type`."""
