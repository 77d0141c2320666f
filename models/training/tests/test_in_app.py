"""Runs exported models through the app's worker in Chromium."""

import json
import subprocess

import pytest
import torch
from torchvision.models.detection import retinanet_resnet50_fpn
from torchvision.ops import box_convert
from torchvision.transforms.functional import pil_to_tensor

from scenes import PROJECT_ROOT, RELEASED_WEIGHTS, WIDTH, draw_scene, write_visdrone, write_yolo
from speck_training.cli import main
from speck_training.networks.nms import MIN_SCORE

NEW_CLASS_NAMES = ["float", "shelter"]


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    """The result of the manual's fine-tuning command, on classes that the initial weights lack."""
    dataset = write_yolo(tmp_path_factory.mktemp("dataset"), range(20), NEW_CLASS_NAMES)
    directory = tmp_path_factory.mktemp("runs") / "camp"
    main(
        [
            "train",
            str(dataset),
            "--start",
            str(RELEASED_WEIGHTS),
            "--out",
            str(directory),
            "--steps",
            "100",
            "--batch",
            "2",
        ]
    )
    return directory


@pytest.fixture
def run_app(tmp_path):
    """Returns a function that gives the app's AP summary, and its detections by file stem."""
    if not (PROJECT_ROOT / "node_modules").is_dir():
        pytest.skip("The app is not installed: run `npm ci` first.")

    def run_evaluation(model_directory, dataset_directory, options):
        output_path = tmp_path / "app.json"
        arguments = [dataset_directory, "--out", output_path, "--model", model_directory, *options.split()]
        command = ["npm", "run", "--silent", "eval", "--", *arguments]
        result = subprocess.run(command, cwd=PROJECT_ROOT, capture_output=True, text=True, timeout=600)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout.splitlines()[-1]), json.loads(output_path.read_text())

    return run_evaluation


def compute_max_error(rows, reference_rows):
    """Returns the largest distance to the nearest reference row, where 0.001 in score counts as 0.1 px."""
    scale = torch.tensor([1, 1, 1, 1, 100, 100])
    return torch.cdist(rows * scale, reference_rows * scale, p=torch.inf).amin(1).max()


def test_fine_tuning_exports_and_evaluates_every_precision(run_directory):
    manifest, report = (
        json.loads((run_directory / name).read_text()) for name in ("model/manifest.json", "report.json")
    )
    assert [entry["name"] for entry in manifest["classes"]] == NEW_CLASS_NAMES
    assert set(manifest["files"]) == {"float32", "float16", "int8"}
    assert manifest["litert"]["path"].endswith(".int8.tflite")
    assert [precision for precision, file in manifest["files"].items() if file.get("optimised")] == ["int8"]
    assert min(report["scores"]["AP50"], report["int8Scores"]["AP50"]) > 90


def test_app_detects_the_new_classes_of_a_fine_tuned_model(run_directory, run_app, tmp_path):
    groups = json.loads((run_directory / "model/manifest.json").read_text())["groups"]
    confidence = max(group["confidence"] for group in groups)
    test_set = write_visdrone(tmp_path / "test", range(100, 106))
    scores, _ = run_app(run_directory / "model", test_set, f"--one-row --min-score {confidence}")
    assert scores["AP50"] > 85


def test_app_and_trainer_have_the_same_score_floor_and_vote_rescoring(run_directory, run_app, tmp_path):
    test_set, output_path = write_yolo(tmp_path / "test", range(100, 104), NEW_CLASS_NAMES), tmp_path / "trainer.json"
    main(["evaluate", str(run_directory / "model/camp.fp32.onnx"), str(test_set), "--out", str(output_path)])
    _, app_detections = run_app(run_directory / "model", test_set, f"--precision float32 --long-side {WIDTH}")
    trainer_detections = json.loads(output_path.read_text())
    for stem, rows in trainer_detections.items():
        app_rows, trainer_rows = torch.tensor(app_detections[stem]), torch.tensor(rows)
        assert compute_max_error(app_rows, trainer_rows) < 0.2  # the trainer's file rounds scores to 0.001
        assert compute_max_error(trainer_rows[:6], app_rows) < 0.2
    min_score = min(row[4] for rows in app_detections.values() for row in rows)
    assert min_score == pytest.approx(MIN_SCORE, abs=0.005)


@torch.no_grad()
def test_app_decodes_a_torchvision_retinanet_like_pytorch(run_app, tmp_path):
    width, height, min_score = 384, 256, 0.3
    image = draw_scene(0)[0].resize((width, height))
    (tmp_path / "test/images").mkdir(parents=True)
    image.save(tmp_path / "test/images/a.png")
    pixels = pil_to_tensor(image) / 255

    options = {"min_size": height, "score_thresh": min_score, "nms_thresh": 0.99, "detections_per_img": 1000}
    model = retinanet_resnet50_fpn(weights_backbone=None, num_classes=2, **options)
    # Calibrates the untrained network, so that anchors of many sizes and ratios exceed min_score.
    normalized = model.transform.normalize(pixels)[None]
    torch.optim.swa_utils.update_bn([normalized], model.backbone)
    features = list(model.eval().backbone(normalized).values())
    class_head, box_head = model.head.classification_head, model.head.regression_head
    box_head.bbox_reg.weight *= 0.2 / box_head(features).std()
    class_head.cls_logits.bias.zero_()
    class_head.cls_logits.weight /= class_head(features).std()
    cutoff_logit = class_head(features).flatten().topk(200).values[-2:].mean()
    class_head.cls_logits.bias -= cutoff_logit - torch.tensor(min_score).logit()
    (result,) = model([pixels])

    torch.save(model.state_dict(), tmp_path / "state.pth")
    main(["export-torchvision", str(tmp_path / "state.pth"), "--classes", "a,b", "--out", str(tmp_path / "model")])
    app_options = f"--precision float32 --long-side {width} --nms iou --nms-threshold 0.99 --min-score {min_score}"
    actual = torch.tensor(run_app(tmp_path / "model", tmp_path / "test", app_options)[1]["a"])

    expected = torch.column_stack([box_convert(result["boxes"], "xyxy", "xywh"), result["scores"], result["labels"]])
    assert len(actual) == len(expected) > 100
    assert compute_max_error(expected, actual) <= 0.1
