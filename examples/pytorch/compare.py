"""Optimizes a torchvision model with random weights, and prints its time beside eager PyTorch's."""

import argparse
import statistics
import time

import torch
import torchvision

import lathe

ROUNDS = 5

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", nargs="?", default="resnet18")
parser.add_argument("--batch", type=int, default=8)
parser.add_argument("--size", type=int, default=224, help="the images' height and width")
parser.add_argument("--budget", type=float, default=15, help="seconds of tuning")
parser.add_argument("--calls", type=int, default=20, help="timed calls of each in a round")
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
times = {name: [] for name in contenders}
with torch.inference_mode():
    # They take turns, so that a busy machine slows all alike. The first half of a turn is not
    # counted, since the last contender's threads are still spinning then.
    for _ in range(ROUNDS):
        for name, call in contenders.items():
            times[name] += [milliseconds(call) for _ in range(2 * options.calls)][options.calls :]
medians = {name: statistics.median(each) for name, each in times.items()}
print(f"\n{options.model}, batch {options.batch}, {device}: medians of {len(times['eager'])} calls")
for name, median in medians.items():
    print(f"{name:16}{median:9.3f} ms{medians['eager'] / median:7.2f}x")
