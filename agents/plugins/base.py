"""The base class of every strategy and every behaviour."""

import annotationlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, cast

from pydantic import (
    BaseModel,
    ConfigDict,
    PydanticUserError,
    ValidationError,
    create_model,
    model_validator,
)
from pydantic.fields import FieldInfo
from pydantic_core import InitErrorDetails

from firstwords.agents.core.errors import InputError
from firstwords.agents.core.validation import KeyPath, collect_annotation_types, validate_model
from firstwords.agents.plugins.schedule import (
    Schedule,
    Steps,
    TimeResolver,
    combine_steps,
    format_value,
    is_schedule,
    parse_schedule,
)
lazy from firstwords.agents.plugins.registry import PluginSpec

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)


class _PluginMetaclass(ModelMetaclass):
    """Raises InputError in place of pydantic's errors when a user defines or calls a plugin class.

    `model_validate` does not call the class, so a scenario's errors keep their key paths.
    """

    def __new__(mcs, name: str, bases: tuple[type, ...], *arguments: Any, **options: Any) -> Any:
        plugin_bases: list[Any] = [base for base in bases if isinstance(base, _PluginMetaclass)]
        namespace = arguments[0]
        for base in plugin_bases:
            if user_class := base.build_user_subclass(name, bases, namespace):
                return user_class
        if len(plugin_bases) == 1 and (fields := _pop_plain_defaults(plugin_bases[0], namespace)):
            (base,) = plugin_bases
            with_defaults = create_model(
                name, __base__=base, __module__=namespace["__module__"], **fields
            )
            bases = tuple(with_defaults if other is base else other for other in bases)
        try:
            return super().__new__(mcs, name, bases, *arguments, **options)
        except PydanticUserError as error:
            raise InputError(
                f"{name} cannot subclass {bases[0].__name__}, whose attributes are annotated "
                f"parameters. {error.message.partition('. ')[0].rstrip('.')}."
            ) from None

    if not TYPE_CHECKING:  # type checkers keep the signature that the fields define

        def __call__(cls, /, *arguments, **parameters):
            if arguments:
                raise InputError(
                    f"{cls.__name__} takes only keyword arguments; got {arguments[0]!r:.60}. "
                    f"Its parameters are: {', '.join(cls.model_fields) or 'none'}."
                )

            def create_error(key_path: KeyPath, message: str) -> InputError:
                return InputError(f"{', '.join(map(str, [cls.__name__, *key_path]))}: {message}")

            return validate_model(cls, parameters, create_error)


class Plugin(BaseModel, metaclass=_PluginMetaclass):
    """A model whose fields are its parameters. Reports quote its docstring's first paragraph.

    A parameter may be given as a schedule. Its field then holds the first value.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    source: ClassVar[str] = ""
    """The short citation, such as "Lignos (2011)"."""

    reference: ClassVar[str] = ""
    """The full citation, for a report's reference list."""

    fixed_parameters: ClassVar[frozenset[str]] = frozenset()
    """The parameters that cannot change in mid-run, because what was learned depends on them."""

    unlimited_at_zero: ClassVar[frozenset[str]] = frozenset()
    """The parameters for which 0 stands for infinity, and so cannot be interpolated."""

    _schedules: dict[str, Schedule] = {}  # pydantic copies it
    _spec: Any = None  # the PluginSpec of a plugin that is the value of a parameter

    @model_validator(mode="wrap")
    @classmethod
    def _parse_schedules(cls, values: Any, validate: Callable[[Any], Self]) -> Self:
        if not isinstance(values, Mapping):
            return validate(values)
        defaults = {
            name: field.default
            for name, field in cls.model_fields.items()
            if field.validate_default
        }
        values = {**{k: v for k, v in defaults.items() if is_schedule(v)}, **values}
        schedules = {}
        for name in filter(cls.model_fields.__contains__, values):
            accepts_tables = isinstance(values[name], Mapping) and _accepts_tables(
                cls.model_fields[name].annotation
            )
            if is_schedule(values[name], accepts_tables=accepts_tables) and cls._is_plain_parameter(
                name
            ):
                with locate_parameter_errors(name):
                    schedules[name] = parse_schedule(values[name])
        first_values = values | {name: item.values[0] for name, item in schedules.items()}
        for name, schedule in schedules.items():
            with locate_parameter_errors(name):
                schedules[name] = cls._validate_schedule(name, schedule, first_values)
            first_values[name] = schedules[name].values[0]
        plugin = validate(first_values)
        plugin._schedules.update(
            (name, item) for name, item in schedules.items() if not item.is_constant
        )
        for name, schedule in plugin._schedules.items():
            if reason := plugin.find_change_obstacle(name, schedule.values):
                with locate_parameter_errors(name):
                    raise InputError(f"{name} cannot change in mid-run, because {reason}.")
        return plugin

    @classmethod
    def _validate_schedule(cls, name: str, schedule: Schedule, values: dict[str, Any]) -> Schedule:
        """Return `schedule` with each value validated as the parameter `name`, among `values`."""
        points = [
            getattr(validate_model(cls, values | {name: value}, _create_error), name)
            for value in schedule.values
        ]
        is_choice = Literal in collect_annotation_types(cls.model_fields[name].annotation)
        schedule = schedule.replace_values(points, is_numeric=not is_choice)
        is_linear = schedule.interpolation == "linear"
        if is_linear and name in cls.unlimited_at_zero and 0 in points and any(points):
            raise ValueError(
                f"{name} = 0 stands for infinity, so it cannot be interpolated. Use a large value "
                'in its place, or interpolation = "step"'
            )
        return schedule

    @classmethod
    def _is_plain_parameter(cls, name: str) -> bool:
        """Return False if the parameter `name` holds a plugin, and so parses its own schedule."""
        types = collect_annotation_types(cls.model_fields[name].annotation)
        return not any(isinstance(item, _PluginMetaclass) for item in types)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise InputError(
                f"{type(self).__name__} is immutable, so {name} cannot be set to {value!r:.60}. "
                "Pass parameters to the constructor."
            )
        super().__setattr__(name, value)

    def __str__(self) -> str:
        """Return the name and the parameters that are set, as in "tp(measure=backward)"."""
        parameters = self.get_explicit_parameters()
        arguments = ", ".join(f"{key}={format_value(item)}" for key, item in parameters.items())
        name = self._spec.name if self._spec else type(self).__name__
        return f"{name}({arguments})" if arguments else name

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Pickle by specification if possible: a class from a user's file cannot be imported."""
        if self._spec is None:
            return super().__reduce_ex__(protocol)
        return self._spec.build_component, (self.get_explicit_parameters(),)

    @classmethod
    def build_user_subclass(
        cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]
    ) -> type | None:
        """Return a class to use in place of the subclass that is being defined, or None."""
        return None

    @classmethod
    def get_summary(cls) -> str:
        """Return the first paragraph of the class's docstring, as one line."""
        return " ".join((cls.__doc__ or "").strip().partition("\n\n")[0].split())

    @property
    def unused_parameters(self) -> set[str]:
        """The parameters that have no effect, given the values of the others."""
        return set()

    def find_unused_parameters(self) -> set[str]:
        """Return the parameters that have no effect at any time."""
        return set.intersection(*(variant.unused_parameters for variant in self.list_variants()))

    @property
    def component_spec(self) -> PluginSpec | None:
        """The reference to the class, if this plugin is the value of a parameter."""
        return cast("PluginSpec | None", self._spec)

    def find_change_obstacle(self, name: str, values: tuple[Any, ...]) -> str:
        """Return why the parameter `name` cannot take `values` in turn, or "" if it can."""
        if name in self.fixed_parameters:
            return "what has been learned or planned depends on it"
        return ""

    def get_parameters(self) -> dict[str, Any]:
        """Return each parameter's value or schedule, except optional features that are off."""
        fields = type(self).model_fields
        return {
            name: self._schedules.get(name, value)
            for name, value in self
            if not ((is_off := fields[name].exclude_if) and is_off(value))
        }

    def get_explicit_parameters(self) -> dict[str, Any]:
        """Return those of `get_parameters` that were set."""
        items = self.get_parameters().items()
        return {name: value for name, value in items if name in self.model_fields_set}

    def get_components(self) -> dict[str, Self]:
        """Return the plugins that this one is built from, by the key that sets each."""
        return {name: value for name, value in self if isinstance(value, Plugin)}  # type: ignore[misc]

    def list_variants(self) -> list[Self]:
        """Return this plugin, and a constant copy for each later value of each schedule."""
        return [self] + [
            self.replace_parameters({name: value})
            for name, schedule in self._schedules.items()
            for value in schedule.values[1:]
        ]

    def iter_all_variants(self) -> Iterator[Self]:
        """Yield the variants of this plugin and of its components, at any depth."""
        yield from self.list_variants()
        for component in self.get_components().values():
            yield from component.iter_all_variants()

    def iter_schedules(self) -> Iterator[tuple[str, Schedule]]:
        """Yield every schedule, including those of components, with its dotted key."""
        yield from self._schedules.items()
        for name, component in self.get_components().items():
            yield from ((f"{name}.{key}", item) for key, item in component.iter_schedules())

    def build_steps(self, resolve_time: TimeResolver) -> Steps[Self]:
        """Return the constant plugins that apply in turn. Components keep their own schedules."""
        if not self._schedules:
            return Steps([], [self])
        steps = combine_steps(
            {name: schedule.build_steps(resolve_time) for name, schedule in self._schedules.items()}
        )
        return Steps(steps.changes, list(map(self.replace_parameters, steps.values)))

    def replace_parameters(self, values: Mapping[str, Any]) -> Self:
        """Return a copy with the already validated `values`, and without schedules."""
        plugin = self.model_copy(update=values)
        plugin._schedules = {}
        return plugin


@contextmanager
def locate_parameter_errors(name: str) -> Iterator[None]:
    """In a validator of a whole model, report a ValueError as an error of the parameter `name`."""
    try:
        yield
    except ValueError as error:
        context = {"error": ValueError(str(error).rstrip("."))}
        details = InitErrorDetails(type="value_error", loc=(name,), input=None, ctx=context)
        raise ValidationError.from_exception_data(name, [details]) from None


def override_default(field: FieldInfo, default: Any) -> tuple[Any, FieldInfo]:
    """Return pydantic's definition of a parameter that is `field` with another `default`."""
    field = copy(field)
    field.default, field.validate_default = default, True
    return field.annotation, field


def _pop_plain_defaults(base: type[Plugin], namespace: dict[str, Any]) -> dict[str, Any]:
    """Remove the likes of `beam = 1` from a subclass's body, and return them as field definitions.

    Pydantic rejects a new default that has no annotation.
    """
    if not (names := [name for name in namespace if name in base.model_fields]):
        return {}
    annotate = annotationlib.get_annotate_from_class_namespace(namespace)
    annotated_names = set(namespace.get("__annotations__", ()))
    if annotate:
        annotated_names |= {
            *annotationlib.call_annotate_function(annotate, annotationlib.Format.FORWARDREF)
        }
    return {
        name: override_default(base.model_fields[name], namespace.pop(name))
        for name in names
        if name not in annotated_names
    }


def _accepts_tables(annotation: Any) -> bool:
    return Any in collect_annotation_types(annotation) or "dict" in str(annotation).lower()


def _create_error(key_path: KeyPath, message: str) -> InputError:
    return InputError(message)
