"""The schema of a recipe: the TOML file that configures a training run. A field's alias is its key in the file."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from speck_training.errors import InputError
from speck_training.files import read_text
from speck_training.metrics import MetricName

STAGE_COUNT = 4  # strides 4, 8, 16 and 32


def normalize_name(name: str) -> str:
    """Normalizes Unicode and whitespace, so that names that render identically compare equal."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def _validate_class_name(name: str) -> str:
    name = normalize_name(name)
    if not name or any(unicodedata.category(character) == "Cc" for character in name):
        raise ValueError(f"a name must not be empty or contain control characters, but is {name!r}")
    return name


def _validate_ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("the minimum must come first")
    return bounds


def _validate_distinct(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] == bounds[1]:
        raise ValueError("the minimum and the maximum must differ")
    return bounds


def _parse_path(value: object) -> object:
    """Accepts Windows separators on every platform."""
    return value.replace("\\", "/") if isinstance(value, str) else value


def _reject_empty_path(value: object) -> object:
    if value == "":
        raise ValueError("the path must not be empty")
    return value


def _wrap_single_range(value: object) -> object:
    is_single_range = isinstance(value, list | tuple) and any(isinstance(item, int | float | str) for item in value)
    return [{"range": value}] if is_single_range else value


ClassName = Annotated[str, AfterValidator(_validate_class_name)]
PortablePath = Annotated[Path, BeforeValidator(_parse_path), BeforeValidator(_reject_empty_path)]
Range = Annotated[tuple[PositiveFloat, PositiveFloat], AfterValidator(_validate_ascending)]
NonEmptyRange = Annotated[Range, AfterValidator(_validate_distinct)]
Fraction = Annotated[float, Field(ge=0, le=1)]
ImageSize = Annotated[int, Field(ge=64, multiple_of=32)]
ModelId = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9._-]*$")]
DetectorType = Literal["speck", "retinanet", "faster-rcnn"]


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, validate_by_name=True, serialize_by_alias=True)

    def get_explicit_fields(self) -> dict[str, Any]:
        """Returns the fields that were set explicitly, by name."""
        return {name: getattr(self, name) for name in self.model_fields_set}


class ArchitectureConfig(StrictModel):
    """The layers of a network. Weight files store it under the same keys."""

    backbone: str | None = None
    inner_channel_ratio: Annotated[float, Field(alias="slim", gt=0, le=1)] = 1
    """The fraction of channels that is kept inside each block of a ResNet backbone."""
    backbone_channels: Annotated[tuple[PositiveInt, ...], Field(alias="channels")] = ()
    """Overrides the channel counts of a ResNet backbone's stages, from stride 4."""
    light_stem_channels: Annotated[tuple[PositiveInt, ...], Field(alias="front")] = ()
    """The channel counts of the stride-4 convolutions that replace a ResNet backbone's stem and first stage."""
    stem_channels: Annotated[PositiveInt, Field(alias="stem")] = 16
    stage_channels: Annotated[tuple[PositiveInt, ...], Field(alias="widths")] = (32, 64, 96, 128)
    """The channel counts of the stages that follow the backbone or the stem, up to stride 32."""
    block_counts: Annotated[tuple[NonNegativeInt, ...], Field(alias="blocks")] = (1, 1, 2, 2)
    pyramid_channels: Annotated[PositiveInt, Field(alias="pyramid")] = 64
    box_head_channels: Annotated[PositiveInt, Field(alias="box_width")] = 32
    head_depth: PositiveInt = 1

    @model_validator(mode="after")
    def _validate_stages(self) -> Self:
        if self.backbone and "stage_channels" not in self.model_fields_set:
            self.stage_channels, self.block_counts = (), ()
        stage_count = len(self.stage_channels)
        if (self.inner_channel_ratio < 1 or self.light_stem_channels or self.backbone_channels) and not self.backbone:
            raise ValueError("slim, front and channels require a backbone")
        if self.backbone_channels and len(self.backbone_channels) + stage_count != STAGE_COUNT:
            raise ValueError(f"channels and widths must have {STAGE_COUNT} values in total")
        if stage_count != len(self.block_counts):
            raise ValueError("blocks and widths must have the same length")
        if stage_count > 2 if self.backbone else stage_count != STAGE_COUNT:
            raise ValueError(f"widths must have {STAGE_COUNT} values, or at most 2 with a backbone")
        return self

    def remove_light_stem(self) -> Self:
        """Returns a copy that has the backbone's original stem."""
        return self.model_copy(update={"light_stem_channels": ()})


class LongSideRange(StrictModel):
    """One log-uniform component of the distribution of an image's resized long side."""

    bounds: Annotated[Range, Field(alias="range")]
    weight: Annotated[PositiveFloat, Field(alias="share")] = 1


class DatasetConfig(StrictModel):
    directory: Annotated[PortablePath, Field(alias="folder")]
    sampling_weight: Annotated[PositiveFloat, Field(alias="share")] = 1
    long_side_ranges: Annotated[list[LongSideRange], BeforeValidator(_wrap_single_range), Field(alias="long_side")] = []
    """If empty, the range is derived from each image's size."""
    class_map: Annotated[dict[ClassName, ClassName], Field(alias="rename")] = {}
    ignored_classes: Annotated[list[ClassName], Field(alias="unlabelled")] = []
    """Boxes of these classes are ignore regions."""
    annotated_classes: Annotated[Literal["named", "all"] | list[ClassName], Field(alias="covers")] = "named"
    """The exhaustively annotated classes. The dataset provides negatives only for these."""
    object_crop_probability: Annotated[Fraction, Field(alias="object_crops")] = 0.8
    rotation_probability: Annotated[Fraction, Field(alias="rotation")] = 0.12
    channel_swap_probability: Annotated[Fraction, Field(alias="channel_swap")] = 0
    hard_light_probability: Annotated[Fraction, Field(alias="hard_light")] = 0
    inversion_probability: Annotated[Fraction, Field(alias="inversion")] = 0
    false_color_probability: Annotated[Fraction, Field(alias="false_colours")] = 0
    caption_probability: Annotated[Fraction | None, Field(alias="captions")] = None
    """Defaults to `Recipe.caption_probability`."""
    reticle_probability: Annotated[Fraction, Field(alias="reticles")] = 0
    jpeg_probability: Annotated[Fraction, Field(alias="jpeg")] = 0

    @model_validator(mode="after")
    def _validate_thermal_probabilities(self) -> Self:
        if round(self.inversion_probability + self.false_color_probability, 9) > 1:
            raise ValueError("inversion and false_colours are mutually exclusive, so their sum must be at most 1")
        return self


class GroupMetadata(StrictModel):
    label: str | None = None
    confidence: Annotated[float, Field(gt=0, lt=1)] | None = None


class ClassMetadata(StrictModel):
    label: str | None = None
    group: ClassName | None = None
    size_range_meters: Annotated[NonEmptyRange | None, Field(alias="metres")] = None


class ModelMetadata(StrictModel):
    """The manifest fields that do not depend on the network."""

    id: ModelId = "custom"
    name: str | None = None
    description: str = ""
    best_for: Literal["photos", "live"] | None = None
    size_range_pixels: Annotated[NonEmptyRange | None, Field(alias="object_pixels")] = None
    groups: dict[ClassName, GroupMetadata] = {}
    classes: dict[ClassName, ClassMetadata] = {}


class ModelConfig(StrictModel):
    """The settings that may differ between the models of one run."""

    metadata: Annotated[ModelMetadata, Field(alias="card")] = ModelMetadata()
    architecture: Annotated[ArchitectureConfig | None, Field(alias="shape")] = None
    pretrained: bool = True
    initial_weights_path: Annotated[PortablePath | None, Field(alias="start")] = None
    frozen_modules: Annotated[list[str], Field(alias="frozen")] = []
    box_loss: MetricName = "gcd"
    assigner: MetricName | None = None
    """None selects the detector type's default."""
    learning_rate: Annotated[PositiveFloat | None, Field(alias="rate")] = None


class Recipe(ModelConfig):
    """The inherited fields configure the only model, or are the defaults for `models`."""

    datasets: Annotated[list[DatasetConfig], Field(alias="data", min_length=1)]
    validation_dataset: Annotated[DatasetConfig | None, Field(alias="validation")] = None
    models: dict[ModelId, ModelConfig] = {}
    detector_type: Annotated[DetectorType, Field(alias="detector")] = "speck"
    teacher_weights_path: Annotated[PortablePath | None, Field(alias="teacher")] = None
    has_online_teacher: Annotated[bool, Field(alias="online_teacher")] = False
    """Whether the first of `models` is the distillation teacher of the others."""
    preserves_teacher: Annotated[bool, Field(alias="preserve")] = False
    """Whether the teacher supervises only what the labels do not cover, with batch norm statistics frozen."""
    max_steps: Annotated[PositiveInt | None, Field(alias="steps")] = None
    max_minutes: Annotated[PositiveFloat | None, Field(alias="minutes")] = None
    batch_size: Annotated[PositiveInt, Field(alias="batch")] = 8
    """Applies to the first of `image_sizes`. The other sizes get the same number of pixels per step."""
    image_sizes: Annotated[list[ImageSize], Field(alias="sides", min_length=1)] = [256]
    warmup_end: Annotated[float, Field(alias="warmup", gt=0, le=1)] = 0.01
    decay_start: Annotated[Fraction, Field(alias="hold")] = 0.3
    weak_augmentation_start: Annotated[Fraction, Field(alias="weak_from")] = 0.7
    """Strong augmentation costs 2 AP unless the weak phase starts while the learning rate is well above 0."""
    paste_count: Annotated[NonNegativeInt, Field(alias="pastes")] = 0
    caption_probability: Annotated[Fraction, Field(alias="captions")] = 0
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _validate_models(self) -> Self:
        if self.has_online_teacher and self.teacher_weights_path:
            raise ValueError("teacher and online_teacher are mutually exclusive")
        if self.preserves_teacher and not self.teacher_weights_path:
            raise ValueError("preserve requires a teacher")
        if (self.has_online_teacher or self.teacher_weights_path) and self.detector_type != "speck":
            raise ValueError('distillation requires detector = "speck"')
        if any(model.metadata.classes for model in self.models.values()):
            raise ValueError("all models have the same classes, so set them in the top-level card")
        return self

    def resolve_models(self) -> dict[str, ModelConfig]:
        """Returns each model's config with the top-level defaults applied, by name."""
        defaults = ModelConfig(**{name: getattr(self, name) for name in ModelConfig.model_fields})
        configs = {}
        for name, model in self.models.items():
            metadata = self.metadata.model_copy(
                update={"id": name, "name": None} | model.metadata.get_explicit_fields()
            )
            configs[name] = defaults.model_copy(update=model.get_explicit_fields() | {"metadata": metadata})
        return configs or {self.metadata.id: defaults}


def describe_validation_error(error: ValidationError) -> list[str]:
    """Returns a "key.path: message" line for each invalid field."""
    return [f"{'.'.join(map(str, item['loc'])) or 'top level'}: {item['msg']}" for item in error.errors()]


def parse_recipe(fields: dict[str, Any]) -> Recipe:
    return validate_fields(Recipe, fields)


def validate_fields[Schema: StrictModel](schema: type[Schema], fields: dict[str, Any]) -> Schema:
    try:
        return schema.model_validate(fields, by_name=False)
    except ValidationError as error:
        raise InputError("\n  ".join(["The recipe is not valid.", *describe_validation_error(error)])) from error


def get_table(fields: dict[str, Any], key: str) -> dict[str, Any]:
    """Returns the TOML table at `key`, or an empty one if the key is absent."""
    if not isinstance(table := fields.get(key, {}), dict):
        raise InputError(f'The recipe key "{key}" must be a table, but is {table!r}.')
    return table


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    # Checked before parsing, because "data\new" is valid TOML with a newline in it.
    if match := re.search(
        r'^[^#\n]*\b(?:folder|start|teacher|extends)\s*=\s*("[^"\\\n]*(?:\\\\[^"\\\n]*)*\\[^\\].*)', text, re.M
    ):
        raise InputError(f"{path}: the backslash in {match[1]} starts an escape sequence. Use single quotes or /.")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        has_typography = re.search("[\u2018\u2019\u201c\u201d\xa0]", text)
        hint = " Replace its curly quotes and non-breaking spaces." if has_typography else ""
        raise InputError(f"{path} is not valid TOML: {error}.{hint}") from error


def read_recipe_fields(path: Path, visited_paths: tuple[Path, ...] = ()) -> dict[str, Any]:
    """Returns the file's fields merged over those of the recipe that it extends. Weight paths are file-relative."""
    if path.resolve() in visited_paths:
        raise InputError(f'{path} is part of a cycle of "extends" keys.')
    fields = read_toml(path)
    models = get_table(fields, "models")
    for table in (fields, *(get_table(models, name) for name in models)):
        for key in table.keys() & {"start", "teacher", "extends"}:
            if not isinstance(value := _parse_path(table[key]), str):
                raise InputError(f'{path}: "{key}" must be a path, but is {value!r}.')
            table[key] = path.parent / value
    base = read_recipe_fields(fields.pop("extends"), (*visited_paths, path.resolve())) if "extends" in fields else {}
    return base | fields | {"card": get_table(base, "card") | get_table(fields, "card")}
