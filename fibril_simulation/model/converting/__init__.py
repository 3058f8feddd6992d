"""Convert meshes and Nav2 maps into MJCF. A trace holds the result, so a replay needs none of this."""
