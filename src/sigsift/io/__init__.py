"""Reading and writing signals. Each format's library is imported when a file of that format is met."""

from sigsift.io.signal import Signal, as_signal
from sigsift.io.sinks import write_signal
from sigsift.io.sources import describe, open_signals, read_arrays, read_signal

__all__ = ["Signal", "as_signal", "describe", "open_signals", "read_arrays", "read_signal", "write_signal"]
