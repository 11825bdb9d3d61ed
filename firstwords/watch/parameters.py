"""The editable parameters of a strategy or behaviour, and the parsing of their controls' text."""

from typing import Any, NamedTuple

from pydantic import BaseModel, TypeAdapter
from pydantic.errors import PydanticUserError

from firstwords.agents.core.errors import InputError
from firstwords.agents.strategies.known_words import is_function_word_keyword


class ParameterSpec(NamedTuple):
    """The values that one parameter's control accepts."""

    key: str
    description: str
    choices: list[Any]  # its literal, enum and boolean values
    is_numeric: bool  # whether it also accepts any number
    default: Any  # Ellipsis if the parameter is required

    @property
    def is_boolean(self) -> bool:
        return not self.is_numeric and [type(choice) for choice in self.choices] == [bool, bool]

    def parse_value(self, text: str) -> Any:
        """Return `text` as a choice or a number, or the default if it is blank.

        Raise InputError for any other text.
        """
        normalized_text = text.strip().lower()
        choices_by_label = {format_value(choice).lower(): choice for choice in self.choices}
        if normalized_text in choices_by_label:
            return choices_by_label[normalized_text]
        if not normalized_text and self.default is not ...:
            return self.default
        for number_type in (int, float) if self.is_numeric else ():
            try:
                return number_type(normalized_text)
            except ValueError:
                continue
        expected = ["a number (such as 20 or 0.5)"] * self.is_numeric + list(choices_by_label)
        raise InputError(f"{self.key} must be {' or '.join(expected)}; got '{text:.40}'.")


def list_editable_parameters(model_class: type[BaseModel]) -> list[ParameterSpec]:
    """Return the boolean, enumerated and numeric fields of `model_class`.

    Free-text fields are excluded, because their value could be a file path.
    """
    parameters = []
    for key, field in model_class.model_fields.items():
        default = ... if field.is_required() else field.get_default(call_default_factory=True)
        try:
            annotation: Any = float if field.annotation is Any else field.annotation
            schema = TypeAdapter[Any](annotation).json_schema()
        except PydanticUserError:
            continue
        variants = schema.get("anyOf", [schema])
        choices = [choice for variant in variants for choice in _list_choices(variant)]
        is_numeric = any(
            variant.get("type") in ("integer", "number") and not _list_choices(variant)
            for variant in variants
        )
        if choices or is_numeric:
            description = field.description or ""
            parameters.append(ParameterSpec(key, description, choices, is_numeric, default))
    return parameters


def parse_word_list(text: str) -> str | list[str]:
    """Return `text` as a value of `known_words`. It is never a bare string that could be a path."""
    return text if is_function_word_keyword(text) else [text]


def format_value(value: Any) -> str:
    """Return `value` as the text of a control. This is the inverse of `parse_value`."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple):
        return " ".join(map(str, value))
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value)


def _list_choices(schema: dict[str, Any]) -> list[Any]:
    """Return the values that the JSON `schema` enumerates."""
    if schema.get("type") == "boolean":
        return [True, False]
    return [schema["const"]] if "const" in schema else list(schema.get("enum", []))
