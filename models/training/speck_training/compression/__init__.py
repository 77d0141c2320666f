"""Channel pruning and slimming."""
