"""Optimizes a torchvision model with random weights, and prints its time beside eager PyTorch's."""

import argparse
import statistics
import time

import torch
import torchvision

import lathe

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", nargs="?", default="resnet18")
parser.add_argument("--batch", type=int, default=8)
parser.add_argument("--size", type=int, default=224, help="the images' height and width")
parser.add_argument("--budget", type=float, default=15, help="seconds of tuning")
parser.add_argument("--calls", type=int, default=100, help="timed calls of each")
parser.add_argument("--out", help="a folder for the bundle")
options = parser.parse_args()

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
torch.backends.cudnn.benchmark = True
model = torchvision.models.get_model(options.model).eval().to(device)
images = torch.randn(options.batch, 3, options.size, options.size, device=device)

fast = lathe.optimize(model, images, budget=options.budget)
print(fast.report)
if options.out:
    fast.save(options.out)


def milliseconds(call):
    """Times one call, up to when its result is ready."""
    start = time.perf_counter()
    call(images)
    if device == "cuda":
        torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e3


contenders = {"eager": model, "Lathe": fast}
if device == "cuda":
    contenders["eager, autocast"] = torch.autocast("cuda", torch.float16)(model.forward)
with torch.inference_mode():
    # They take turns, so that a busy machine slows all alike. The first half warms up.
    rounds = [[milliseconds(c) for c in contenders.values()] for _ in range(2 * options.calls)]
medians = [statistics.median(times[options.calls :]) for times in zip(*rounds, strict=True)]
print(f"\n{options.model}, batch {options.batch}, on {device}: the median of {options.calls} calls")
for name, median in zip(contenders, medians, strict=True):
    print(f"{name:16}{median:9.3f} ms{medians[0] / median:7.2f}x")
