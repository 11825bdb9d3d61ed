"""Validation against a pydantic model, with errors that name the invalid key."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ValidationError

from firstwords.agents.core.errors import InputError, format_suggestion

type KeyPath = tuple[str | int, ...]  # such as ("cohort", 0, "beam")
type ErrorFactory = Callable[[KeyPath, str], InputError]

# By pydantic's error type, whose own message describes its parser or names a Python class.
_EXPECTED_TYPES = {
    **dict.fromkeys(("int_parsing", "int_type", "int_from_float"), "an integer"),
    **dict.fromkeys(("float_parsing", "float_type"), "a number"),
    **dict.fromkeys(("bool_parsing", "bool_type"), "true or false"),
    **dict.fromkeys(("list_type", "tuple_type"), "a list"),
    **dict.fromkeys(("dict_type", "model_type"), "a table of keys"),
    "string_type": "a string",
}


def validate_model[Model: BaseModel](
    model: type[Model], values: Mapping[str, Any], error_factory: ErrorFactory
) -> Model:
    """Return `values` as a `model`, or raise `error_factory(key_path, message)` for one error."""
    try:
        return model.model_validate(_normalize_values(model, values, (), error_factory))
    except ValidationError as validation_error:
        # A misspelt key also causes a "missing" error, so an unknown key is reported first.
        error = min(validation_error.errors(), key=lambda error: error["type"] != "extra_forbidden")
    key_path, message = error["loc"], error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        key, fields = str(key_path[-1]), _resolve_model(model, key_path[:-1]).model_fields
        message = f"there is no key '{key}' here. {format_suggestion(key, fields)}"
    elif error["type"] == "missing":
        message = f"'{key_path[-1]}' is missing. Add it."
    elif error["type"] == "string_pattern_mismatch":
        fields = _resolve_model(model, key_path[:-1]).model_fields
        description = next(
            fields[str(key)].description for key in reversed(key_path) if key in fields
        )
        message = f"{error['input']!r} has an invalid format. {description}."
    elif key_path == ("cohort",):
        message = "write each cohort under [[cohort]], with two pairs of brackets."
    elif error["type"] == "value_error":
        message += "."
    else:
        constraint = message.replace(" after validation", "").replace("Input", "It", 1)
        if expected_type := _EXPECTED_TYPES.get(error["type"]):
            constraint = f"It should be {expected_type}"
        message = f"{error['input']!r:.60} is not allowed. {constraint}."
    raise error_factory(key_path, message)


def collect_annotation_types(annotation: Any) -> set[Any]:
    """Return every type in `annotation`, including the types of a Literal's values."""
    if get_origin(annotation) is Literal:
        return {Literal, *map(type, get_args(annotation))}
    if arguments := get_args(annotation):
        return set().union(*map(collect_annotation_types, arguments))
    return {annotation} if callable(annotation) else set()


def _find_submodel(model: type[BaseModel], key: str | int) -> type[BaseModel] | None:
    field = model.model_fields.get(str(key))
    field_types = collect_annotation_types(field.annotation) if field else ()
    classes = (field_type for field_type in field_types if isinstance(field_type, type))
    return next((cls for cls in classes if issubclass(cls, BaseModel)), None)


def _resolve_model(model: type[BaseModel], key_path: KeyPath) -> type[BaseModel]:
    for key in key_path:
        model = _find_submodel(model, key) or model
    return model


def _normalize_values(
    model: type[BaseModel], values: Any, key_path: KeyPath, error_factory: ErrorFactory
) -> Any:
    """Lower-case Literal choices, and reject a boolean where a number or text is expected."""
    if isinstance(values, list):
        return [
            _normalize_values(model, item, (*key_path, index), error_factory)
            for index, item in enumerate(values)
        ]
    if not isinstance(values, Mapping):
        return values
    normalized = dict(values)
    for key in normalized.keys() & model.model_fields.keys():
        value, annotation = normalized[key], model.model_fields[key].annotation
        if submodel := _find_submodel(model, key):
            normalized[key] = _normalize_values(submodel, value, (*key_path, key), error_factory)
        elif isinstance(value, str) and Literal in collect_annotation_types(annotation):
            normalized[key] = value if repr(value) in repr(annotation) else value.strip().lower()
        elif isinstance(value, bool) and not collect_annotation_types(annotation) & {bool, Any}:
            expected_type = (
                "a number" if collect_annotation_types(annotation) & {int, float} else "text"
            )
            raise error_factory(
                (*key_path, key), f"expected {expected_type}, not {str(value).lower()}."
            )
    return normalized
