"""The exceptions that sigsift raises on purpose."""


class SigsiftError(Exception):
    """The root of them all."""


class InputError(SigsiftError, ValueError):
    """A signal, file or parameter cannot be used; the message names the place and the cause."""


class DivergenceError(SigsiftError, ArithmeticError):
    """A filter ran away at `sample`, counted from its start. `safe_step` is None if it has no step."""

    def __init__(self, message: str, sample: int = 0, safe_step: float | None = None) -> None:
        super().__init__(message)
        self.sample = sample
        self.safe_step = safe_step
