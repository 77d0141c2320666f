import pytest
import torch

from scenes import CLASS_NAMES, RELEASED_WEIGHTS, TINY_SHAPE, create_recipe, create_sampler, load_recipe_datasets
from speck_training.data.atlas import PackedAtlas, create_entries
from speck_training.data.mosaic import MosaicSampler
from speck_training.training.initialization import initialize_detector
from speck_training.training.trainer import RuntimeOptions, Trainer, compute_learning_rate_factor


@pytest.fixture
def create_trainer(scene_directory, tmp_path):
    def create_from_keys(packed_device=None, **recipe_keys):
        recipe, device = create_recipe(scene_directory, **recipe_keys), torch.device(packed_device or "cpu")
        sampler, (datasets, _) = create_sampler(recipe, tmp_path), load_recipe_datasets(recipe)
        detectors = [initialize_detector(config, CLASS_NAMES, sampler) for config in recipe.resolve_models().values()]
        if packed_device:
            sampler = MosaicSampler(PackedAtlas(datasets, create_entries(datasets, recipe), device, 1), recipe)
        return Trainer(detectors, sampler, RuntimeOptions(device, tmp_path))

    return create_from_keys


def run_steps(trainer, count):
    """Returns the history of each loss, by name."""
    history = [trainer.run_step(step, step / count) for step in range(count)]
    return {name: torch.stack([losses[name] for losses in history]) for name in history[0]}


def get_state(trainer, name):
    return trainer.models[name].detector.state_dict()


def test_weak_augmentation_gets_a_tenth_of_the_learning_rate_integral(scene_directory):
    recipe = create_recipe(scene_directory)
    factors = torch.tensor([compute_learning_rate_factor(step / 1000, recipe) for step in range(1000)])
    assert factors[round(1000 * recipe.weak_augmentation_start) :].sum() > 0.09 * factors.sum()


def test_distillation_loss_decreases(create_trainer):
    losses = run_steps(create_trainer(shape=TINY_SHAPE, rate=0.01, teacher=RELEASED_WEIGHTS), 60)["teacher box"]
    assert losses[-10:].sum() < 0.8 * losses[:10].sum()


def test_preservation_freezes_batch_norm_statistics(create_trainer):
    trainer = create_trainer(start=RELEASED_WEIGHTS, teacher=RELEASED_WEIGHTS, preserve=True)
    run_steps(trainer, 3)
    initial_state = trainer.teacher.state_dict()
    changed_keys = [key for key, value in get_state(trainer, "custom").items() if not value.equal(initial_state[key])]
    assert "network.classes.predict.weight" in changed_keys
    assert not [key for key in changed_keys if "running" in key]


def test_online_teacher_changes_the_student_but_not_itself(create_trainer):
    models = {"teacher": {"start": RELEASED_WEIGHTS}, "student": {"shape": TINY_SHAPE}}
    distilled, independent = (create_trainer(models=models, online_teacher=flag, sides=[64]) for flag in (True, False))
    loss_names = [list(run_steps(trainer, 4)) for trainer in (distilled, independent)]
    assert loss_names[0] == [*loss_names[1], "student teacher class", "student teacher box"]
    torch.testing.assert_close(get_state(distilled, "teacher"), get_state(independent, "teacher"), rtol=0, atol=0)
    key = "network.boxes.predict.weight"
    assert not get_state(distilled, "student")[key].equal(get_state(independent, "student")[key])


def test_models_share_initial_weights_and_batches(create_trainer):
    trainer = create_trainer(shape=TINY_SHAPE, models={"a": {}, "b": {"box_loss": "giou", "assigner": "iou"}, "c": {}})
    losses = run_steps(trainer, 3)
    torch.testing.assert_close(get_state(trainer, "a"), get_state(trainer, "c"), rtol=0, atol=0)
    assert not losses["a box"].equal(losses["b box"])


def test_static_shape_step_reduces_the_loss(create_trainer):
    trainer = create_trainer("cpu", shape=TINY_SHAPE, rate=0.01, hold=1)
    first_losses, *_, last_losses = [trainer.run_step(step=0, progress=0.5) for _ in range(15)]
    assert all(last_losses[name] < 0.7 * first_losses[name] for name in ("class", "box"))


def test_static_shape_step_reads_no_tensor_values_on_the_host(create_trainer):
    """CUDA graph capture requires this. A meta tensor raises on any host read or data-dependent shape."""
    models = {"teacher": {"start": RELEASED_WEIGHTS}, "student": {"shape": TINY_SHAPE, "frozen": ["stem"]}}
    losses = create_trainer("meta", models=models, online_teacher=True, pastes=2).run_step(0, 0.5)
    assert [loss.device.type for loss in losses.values()] == ["meta"] * 6
