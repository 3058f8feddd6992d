"""The worker thread that steps an Instance: its pacing, inputs and feeds."""
