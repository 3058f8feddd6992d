"""What a component builds on, whether it is ours or an extension."""
