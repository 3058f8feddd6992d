"""Code that several Devices share."""
