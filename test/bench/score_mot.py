"""Scores the tracking benchmark's MOT files with py-motmetrics: pip install motmetrics "numpy<2"."""

import sys
from pathlib import Path

import motmetrics

# A 12-px box that is offset by 2 px must still match.
MIN_IOU = 0.3
METRICS = ["idf1", "num_switches", "recall", "precision", "num_unique_objects"]


def compare_tracks(tracks: Path) -> motmetrics.MOTAccumulator:
    truth, predicted = (motmetrics.io.loadtxt(path, fmt="mot15-2D") for path in (tracks.with_name("truth.txt"), tracks))
    return motmetrics.utils.compare_to_groundtruth(truth, predicted, "iou", distth=1 - MIN_IOU)


print("| Sequences | Frames a second | Cost | IDF1 | Id switches | Recall | Precision | Objects |")
for directory in sorted(Path(sys.argv[1]).glob("*/*"), key=lambda path: (path.parent.name, -int(path.name))):
    for cost in sorted({path.stem for path in directory.glob("*/*.txt")} - {"truth"}):
        runs = [compare_tracks(path) for path in sorted(directory.glob(f"*/{cost}.txt"))]
        table = motmetrics.metrics.create().compute_many(runs, metrics=METRICS, generate_overall=True)
        idf1, switches, recall, precision, objects = table.loc["OVERALL", METRICS]
        figures = f"{idf1:.1%} | {switches:.0f} | {recall:.1%} | {precision:.1%} | {objects:.0f}"
        print(f"| {directory.parent.name} | {directory.name} | {cost} | {figures} |")
