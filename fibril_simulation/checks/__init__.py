"""What a Plan would run, and what would go wrong: `fibril_sim check`."""
