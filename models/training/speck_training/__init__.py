"""Train, evaluate and export detectors for Speck."""
