"""From a Manifest to Frames: the Plan, the Instance that steps it, and the Host that paces it."""
