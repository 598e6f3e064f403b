"""Worked examples on built-in data."""

from sigsift.study.demo import run_demo

__all__ = ["run_demo"]
