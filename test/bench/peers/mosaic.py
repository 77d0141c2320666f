"""Times `speck detect` beside SAHI and GeoDeep, with one Ultralytics ONNX file and equal tiles and threads.

Usage: mosaic.py MOSAIC MODEL THREADS [SPECK_SCRIPT]. Needs `pip install sahi geodeep ultralytics onnx`, a built Speck,
and onnxruntime-node beside it. Each tool runs in a process of its own, and its time includes its startup.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import onnx
import onnxruntime

# The overlap of Speck's tiles. Its coarser passes are extra.
OVERLAP = 0.2

mosaic_path, model_path, thread_count = sys.argv[1], sys.argv[2], int(sys.argv[3])
model = onnx.load(model_path)
tile_size = model.graph.input[0].type.tensor_type.shape.dim[-1].dim_value
inference_count = 0


class CountingSession(onnxruntime.InferenceSession):
    """Counts inferences and sets the thread count, for which SAHI has no option."""

    def __init__(self, path, sess_options=None, **_):
        options = sess_options or onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count
        super().__init__(path, options, providers=["CPUExecutionProvider"])

    def run(self, *arguments):
        global inference_count
        inference_count += 1
        return super().run(*arguments)

    def run_with_iobinding(self, *arguments):
        global inference_count
        inference_count += 1
        return super().run_with_iobinding(*arguments)


def run_sahi() -> int:
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    detector = AutoDetectionModel.from_pretrained("ultralytics", model_path, confidence_threshold=0.25, device="cpu")
    result = get_sliced_prediction(
        mosaic_path,
        detector,
        slice_height=tile_size,
        slice_width=tile_size,
        overlap_height_ratio=OVERLAP,
        overlap_width_ratio=OVERLAP,
        perform_standard_pred=False,
        verbose=0,
    )
    return len(result.object_prediction_list)


def run_geodeep() -> int:
    import geodeep

    for key, value in {"det_type": '"YOLO_v8"', "tiles_overlap": str(100 * OVERLAP)}.items():
        model.metadata_props.add(key=key, value=value)
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        onnx.save(model, file.name)
        # A resolution finer than the mosaic's keeps its pixels unscaled.
        return len(geodeep.detect(mosaic_path, file.name, conf_threshold=0.25, resolution=0.01)[0])


def measure_command(name: str, command: list[str]) -> None:
    start_time = time.perf_counter()
    process = subprocess.Popen(command)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{name} failed.")
    seconds, cpu_seconds = time.perf_counter() - start_time, usage.ru_utime + usage.ru_stime
    print(f"{name}: {seconds:.1f} s, {cpu_seconds:.1f} s of CPU, {usage.ru_maxrss * 1024 / 1e6:.0f} MB", flush=True)


PEERS = {"SAHI": run_sahi, "GeoDeep": run_geodeep}
if peer_name := os.environ.get("SPECK_PEER"):
    onnxruntime.InferenceSession = CountingSession
    print(f"{PEERS[peer_name]()} boxes from {inference_count} tiles")
else:
    script = sys.argv[4] if len(sys.argv) > 4 else str(Path(__file__).parents[3] / "dist/cli/speck.js")
    with tempfile.TemporaryDirectory() as directory:
        options = ["--model", model_path, "--threads", str(thread_count), "--out", f"{directory}/finds.gpkg"]
        for backend in ("auto", "wasm"):
            measure_command(f"Speck, {backend}", ["node", script, "detect", mosaic_path, *options, "--backend", backend])
    for peer_name in PEERS:
        measure_command(peer_name, ["env", f"SPECK_PEER={peer_name}", sys.executable, *sys.argv])
