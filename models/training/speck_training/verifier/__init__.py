"""The second stage: a classifier of crops around a detector's detections."""
