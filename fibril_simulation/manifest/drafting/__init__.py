"""What a model tells of the Manifest that it needs: actuators, gains, a drive base and sensors."""
