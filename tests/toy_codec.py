"""A model written to CodecBench's contract, with the faults that the tests ask of it."""

import torch


class Toy(torch.nn.Module):
    sampling_rate, code_dim = 16000, 4

    def __init__(self, delay=0, downsample_rate=320, fails_on=None, gain=1.0, transposed=False):
        super().__init__()
        self.delay, self.downsample_rate, self.fails_on, self.transposed = delay, downsample_rate, fails_on, transposed
        self.gain = torch.nn.Parameter(torch.tensor(float(gain)))
        self.dropout = torch.nn.Dropout(0.5)

    def forward(self, x):
        if x.shape[-1] == self.fails_on:
            raise ValueError("an unlucky length")
        y = torch.nn.functional.pad(self.dropout(x * 64).round() / 64, (self.delay, 0))[..., : x.shape[-1]]
        latents = torch.randn(1, self.code_dim, x.shape[-1] // 320)
        return {"y": y * self.gain, "zq": latents.mT if self.transposed else latents}


def toy(*settings):
    target = "codec._target_=speechsquad.components.codec.codecbench.CodecBenchModel"
    return "codec=none", target, "+codec.model._target_=tests.toy_codec.Toy", *(f"+codec.model.{s}" for s in settings)
