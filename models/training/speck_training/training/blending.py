"""Weight interpolation between a fine-tuned detector and its initial weights."""

from pathlib import Path

from speck_training.errors import InputError
from speck_training.networks.detector import Detector
from speck_training.networks.serialization import load_detector


def blend_weights(initial_path: Path, tuned_path: Path, tuned_fraction: float) -> Detector:
    """The result is a usable detector only if `tuned_path` was trained from `initial_path`."""
    initial, tuned = load_detector(initial_path), load_detector(tuned_path)
    if any(getattr(initial, name) != getattr(tuned, name) for name in ("detector_type", "architecture", "class_names")):
        raise InputError(
            f"{initial_path} and {tuned_path} differ in their shape or classes, so they cannot be blended."
        )
    initial_state = initial.state_dict()
    for key, value in tuned.state_dict().items():
        if value.is_floating_point():
            value.lerp_(initial_state[key], 1 - tuned_fraction)
    return tuned
