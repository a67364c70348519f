"""The address rule, as the operator has set it for this process."""

import os

from baton.cli.errors import BadInput
from baton.delivery.egress import VARIABLE, Egress


def configured_egress() -> Egress:
    try:
        return Egress(os.environ.get(VARIABLE, ""))
    except ValueError as error:
        raise BadInput(str(error)) from None
