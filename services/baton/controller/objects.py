"""The parts of Kubernetes objects that the controller reads and writes."""

from typing import Final

import msgspec

GROUP: Final = "baton.dev"
API_VERSION: Final = f"{GROUP}/v1alpha1"
FINALIZER: Final = f"{GROUP}/program"


class Part(msgspec.Struct, frozen=True, rename="camel"):
    """Any field that is not declared is passed over."""


class Metadata(Part, frozen=True):
    name: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0  # rises with each change of the spec, and with the deletion
    deletion_timestamp: str | None = None
    finalizers: tuple[str, ...] = ()


class Object(Part, frozen=True):
    metadata: Metadata


class PodSpec(Part, frozen=True):
    node_name: str = ""


class Pod(Object, frozen=True):
    spec: PodSpec = PodSpec()


class Spec(Part, frozen=True):
    source: str = ""
    paused: bool = False
    adopt: bool = False
    deletion_policy: str = "Remove"
    warm_up: bool | None = None


class Applied(Part, frozen=True):
    """The last submission for a resource. Its `uid` is what makes a program that resource's own."""

    uid: str = ""
    revision: int = 0
    digest: str = ""  # of the source
    warnings: tuple[str, ...] = ()
    paused: bool = False  # by the spec, which may therefore resume it


class Condition(Part, frozen=True):
    type: str
    status: str
    reason: str
    message: str = ""
    observed_generation: int = 0
    last_transition_time: str = ""


class Status(Part, frozen=True):
    observed_generation: int = 0
    state: str | None = None
    revision: int | None = None
    applied: Applied | None = None
    conditions: tuple[Condition, ...] = ()


class Resource(Object, frozen=True):
    """A `Program` in Kubernetes. A *program* is always the fleet's."""

    spec: Spec = Spec()
    status: Status = Status()
