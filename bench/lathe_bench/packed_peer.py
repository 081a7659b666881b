"""An encoder as an expert runs it in PyTorch on text of real lengths.

It works in FP16 on the real tokens alone, with FlashAttention over each passage. It is compiled
once with a free number of tokens, and has a CUDA graph for each multiple of 128 of them.
"""

import time
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from lathe_bench.inputs import Arrays

_ROUND = 128
_LONGEST = 512
_HEADS = 12


class _Layer(nn.Module):
    def __init__(self, source: Any) -> None:
        super().__init__()
        heads = source.attention.self
        parts = (heads.query, heads.key, heads.value)
        self.weight = nn.Parameter(torch.cat([part.weight for part in parts]))
        self.bias = nn.Parameter(torch.cat([part.bias for part in parts]))
        self.attended, self.widen, self.narrow = (
            source.attention.output,
            source.intermediate.dense,
            source.output,
        )

    def forward(self, x: Tensor, offsets: Tensor) -> Tensor:
        projected = functional.linear(x, self.weight, self.bias)
        query, key, value = projected.view(x.shape[0], 3, _HEADS, -1).unbind(1)
        mixed = torch.ops.aten._flash_attention_forward(
            query, key, value, offsets, offsets, _LONGEST, _LONGEST, 0.0, False, False
        )[0]
        x = self.attended(mixed.flatten(1), x)
        result: Tensor = self.narrow(functional.gelu(self.widen(x)), x)
        return result


class _Encoder(nn.Module):
    def __init__(self, bert: Any) -> None:
        super().__init__()
        source = bert.embeddings
        self.words, self.norm = source.word_embeddings, source.LayerNorm
        first_type = source.token_type_embeddings.weight[0]
        self.positions = nn.Parameter(source.position_embeddings.weight + first_type)
        self.layers = nn.ModuleList(map(_Layer, bert.encoder.layer))

    def forward(self, ids: Tensor, positions: Tensor, offsets: Tensor) -> Tensor:
        x: Tensor = self.norm(self.words(ids) + self.positions[positions])
        for layer in self.layers:
            x = layer(x, offsets)
        return x


class PackedPeer:
    """Holds the calls on the GPU, packed already, and the graph for each."""

    def __init__(self, bert: Any, calls: list[Arrays]) -> None:
        self._encoder = torch.compile(_Encoder(bert).half().cuda().eval(), dynamic=True)
        self._masks = [call["attention_mask"].astype(bool) for call in calls]
        self._inputs = [torch.from_numpy(_packed(call)).cuda() for call in calls]
        self._graphs: dict[int, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}
        for mask, given in zip(self._masks, self._inputs, strict=True):
            if len(given) not in self._graphs:
                self._graphs[len(given)] = self._capture(given.clone(), len(mask) + 1)

    @torch.no_grad()
    def _capture(self, slot: Tensor, offsets: int) -> tuple[torch.cuda.CUDAGraph, Tensor, Tensor]:
        rows = (len(slot) - offsets) // 2
        arguments = slot.split([rows, rows, offsets])
        self._encoder(*arguments)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            output = self._encoder(*arguments)
        return graph, slot, output

    def _run(self, given: Tensor) -> Tensor:
        graph, slot, output = self._graphs[len(given)]
        slot.copy_(given)
        graph.replay()
        return output

    def pass_ms(self) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for given in self._inputs:
            self._run(given)
        torch.cuda.synchronize()
        return 1e3 * (time.perf_counter() - start)

    def output(self, index: int) -> NDArray[np.float32]:
        """Returns a call's result with a row of zeros for each padded token."""
        mask, rows = self._masks[index], self._run(self._inputs[index]).float().cpu().numpy()
        padded = np.zeros((*mask.shape, rows.shape[1]), np.float32)
        padded[mask] = rows[: mask.sum()]
        return padded


def _packed(call: Arrays) -> NDArray[np.int32]:
    """Returns the ids, the positions and the offsets in one array, so that one copy brings them."""
    mask = call["attention_mask"].astype(bool)
    spare = (0, -int(mask.sum()) % _ROUND)
    ids, positions = np.pad(call["input_ids"][mask], spare), np.pad(np.nonzero(mask)[1], spare)
    return np.concatenate([ids, positions, [0], mask.sum(1).cumsum()]).astype(np.int32)
