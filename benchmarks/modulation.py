"""Frames a second on one core: the generator, and each network in training, PyTorch and ONNX Runtime."""

from functools import partial

import torch
from timing import fastest, heading, row

from sigsift import radio
from sigsift.radio import nets
from sigsift.radio.training import vary

BATCHES = 16, 64, 256
FRAMES = {"CNN": 2048, "CLDNN": 512, "CompactNet": 4096}


@torch.inference_mode()
def in_torch(module, x, batch, is_mixed):
    with torch.autocast("cpu", enabled=is_mixed):
        for part in torch.from_numpy(x).split(batch):
            module(part)


def training_speed(module, x, labels):
    options = {"epochs": 4, "augment": vary, "jobs": 1} | module.defaults
    first, *_, last = nets.fit(module, (x, labels), (x[:2], labels[:2]), **options)
    return (last["examples"] - first["examples"]) / (last["seconds"] - first["seconds"])


def main():
    torch.set_num_threads(1)
    frames = radio.generate(max(FRAMES.values()))
    precisions = [False, True] if torch.cpu.get_capabilities().get("avx512_bf16") else [False]
    speeds = {}
    heading("frames a second", "training", "PyTorch, float32", "PyTorch, bfloat16", "ONNX Runtime")
    for name, count in FRAMES.items():
        module, x = nets.build(name, {"n_classes": len(frames.classes)}), frames.x[:count]
        training = training_speed(module, x, frames.labels[:count])
        jobs = [partial(in_torch, module, x, batch, is_mixed) for is_mixed in precisions for batch in BATCHES]
        network = nets.freeze(module, frames.classes, x.shape[1:])
        ours, *theirs = (count / time for time in fastest(partial(network.predict, x), *jobs, rounds=5))
        speeds[name] = training, max(theirs[: len(BATCHES)]), max(theirs[len(BATCHES) :], default=0), ours
        row(name, *(f"{speed:,.0f}" if speed else "-" for speed in speeds[name]))
    ratios = (speeds["CompactNet"][3] / speed if speed else 0 for speed in speeds["CLDNN"])
    _, *rest = (f"{ratio:.1f}×" if ratio else "-" for ratio in ratios)
    row("CompactNet in ONNX Runtime over the CLDNN", "", *rest)
    print()
    heading("generator's preset", "frames a second", "over the fastest training")
    for preset, count in ("rml2016", 16_384), ("wide", 8192):
        (seconds,) = fastest(partial(radio.generate, count, preset), rounds=3)
        row(preset, f"{count / seconds:,.0f}", f"{count / seconds / max(s[0] for s in speeds.values()):.1f}×")


if __name__ == "__main__":
    main()
