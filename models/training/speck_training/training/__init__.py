"""Initialization, the optimizer and the training loop."""
