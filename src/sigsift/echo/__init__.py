"""Acoustic echo cancelling, of streams and of recordings."""

from sigsift.echo.canceller import EchoCanceller
from sigsift.echo.recording import Echo, cancel_echo

__all__ = ["Echo", "EchoCanceller", "cancel_echo"]
