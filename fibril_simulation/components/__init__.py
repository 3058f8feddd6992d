"""Devices, drivers, controllers and Domains. `type: lidar` lives in `devices/lidar.py`."""
