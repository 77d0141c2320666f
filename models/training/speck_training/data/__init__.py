"""Datasets, augmentation and synthetic data."""
