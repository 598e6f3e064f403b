"""Finding drones in packet captures by the timing and sizes of packets, which encryption leaves visible."""

from sigsift.drones.detector import DroneDetector
from sigsift.drones.extraction import Features, features, iter_features, write_features
from sigsift.drones.scanning import Flow, Scan, scan
from sigsift.drones.simulation import simulate
from sigsift.drones.training import HeldOut, Training, train
from sigsift.io.pcap import Capture

__all__ = [
    "Capture",
    "DroneDetector",
    "Features",
    "Flow",
    "HeldOut",
    "Scan",
    "Training",
    "features",
    "iter_features",
    "scan",
    "simulate",
    "train",
    "write_features",
]
