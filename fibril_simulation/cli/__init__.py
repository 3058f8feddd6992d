"""The `fibril_sim` command line."""
