"""Detectors, with their anchors, losses, NMS and weight files."""
