"""Code that several Domains share."""
