"""The part of `Client` that deals with deliveries, dead letters and secrets."""

from collections.abc import Iterable
from typing import Final

from baton.sdk import errors
from baton.sdk.groups import AsyncGroup, Group, twin
from baton.v1 import delivery_pb2 as pb
from baton.v1.delivery_pb2_grpc import DeliveryServiceStub

_LETTERS_SECONDS: Final = 900.0


class DeliveryCalls(Group):
    """Where a call takes `output` and `seqs`, they narrow it to one node, and to some of its outputs."""

    @property
    def _delivery(self) -> DeliveryServiceStub:
        return DeliveryServiceStub(self._channel)

    def deliveries(self, name: str) -> list[pb.Delivery]:
        """The backlog and last failure of each of a program's webhooks and other sinks."""
        return list(self._call(self._delivery.ListDeliveries, pb.ListDeliveriesRequest(name=name)).deliveries)

    def dead_letters(
        self, name: str = "", *, output: str = "", seqs: Iterable[int] | None = None
    ) -> list[pb.DeadLetter]:
        """The outputs that were given up, of one program or of all."""
        request = pb.ListDeadLettersRequest(choice=_choice(name, output, seqs))
        responses = self._gather(self._delivery.ListDeadLetters, request, seconds=_LETTERS_SECONDS)
        return [each for response in responses for each in response.letters]

    def retry_dead_letters(self, name: str, *, output: str = "", seqs: Iterable[int] | None = None) -> int:
        """Queue them to be sent again, and give their number."""
        request = pb.RetryDeadLettersRequest(choice=_choice(name, output, seqs))
        return int(self._call(self._delivery.RetryDeadLetters, request, seconds=_LETTERS_SECONDS).count)

    def drop_dead_letters(self, name: str, *, output: str = "", seqs: Iterable[int] | None = None) -> int:
        """Remove them for good, and give their number."""
        request = pb.DropDeadLettersRequest(choice=_choice(name, output, seqs))
        return int(self._call(self._delivery.DropDeadLetters, request, seconds=_LETTERS_SECONDS).count)

    def set_secret(self, name: str, value: str) -> None:
        try:
            request = pb.SetSecretRequest(name=name, value=value)
        except (TypeError, ValueError):  # whose text would show it
            raise errors.InvalidInputError("a secret and its name are texts, in UTF-8") from None
        self._call(self._delivery.SetSecret, request)

    def secrets(self) -> list[pb.Secret]:
        """Their names, and the programs that use them. No call gives a value."""
        return list(self._call(self._delivery.ListSecrets, pb.ListSecretsRequest()).secrets)

    def remove_secret(self, name: str, *, force: bool = False) -> None:
        """Without `force`, only if no program names it."""
        self._call(self._delivery.RemoveSecret, pb.RemoveSecretRequest(name=name, force=force))


class AsyncDeliveryCalls(AsyncGroup):
    deliveries = twin(DeliveryCalls.deliveries)
    dead_letters = twin(DeliveryCalls.dead_letters)
    retry_dead_letters = twin(DeliveryCalls.retry_dead_letters)
    drop_dead_letters = twin(DeliveryCalls.drop_dead_letters)
    set_secret = twin(DeliveryCalls.set_secret)
    secrets = twin(DeliveryCalls.secrets)
    remove_secret = twin(DeliveryCalls.remove_secret)


def _choice(name: str, output: str, seqs: Iterable[int] | None) -> pb.DeadLetterChoice:
    """An empty list of `seqs` chooses nothing, though to the API it would be all: no output has `seq` 0."""
    try:
        return pb.DeadLetterChoice(name=name, output=output, seqs=None if seqs is None else list(seqs) or [0])
    except ValueError as error:
        raise errors.InvalidInputError(f"a name or a seq is not valid ({error})") from None
