"""What stops a whole program. No guard makes an error of a node out of these."""


class OverLimitError(Exception):
    """Its text is the reason for a halt. It may be raised into a cycle from outside."""


class KindError(Exception):
    """A kind from another package has failed outside its steps, or its state cannot be saved or loaded."""
