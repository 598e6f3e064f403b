"""Reading and writing signals and tables. Each format's library is imported when such a file is met."""

from sigsift.io.frames import Frame, read_table
from sigsift.io.iq import Recording, open_recording, write_annotations
from sigsift.io.predictions import match_columns, predict_table
from sigsift.io.signal import Signal, as_signal
from sigsift.io.sinks import TABLE_SUFFIXES, write_signal, write_table
from sigsift.io.sources import describe, open_signals, read_arrays, read_signal

__all__ = [
    "TABLE_SUFFIXES",
    "Frame",
    "Recording",
    "Signal",
    "as_signal",
    "describe",
    "match_columns",
    "open_recording",
    "open_signals",
    "predict_table",
    "read_arrays",
    "read_signal",
    "read_table",
    "write_annotations",
    "write_signal",
    "write_table",
]
