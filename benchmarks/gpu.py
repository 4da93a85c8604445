"""Our batched recognizer and reader on a device, checked against the CPU's results and timed beside plain transformers.

    python benchmarks/gpu.py --device cuda --precision float16 -- data=squad questions=512

Both sides get batches of the same size, in the same precision, with the same settings of cuDNN.
Words after `--` go to our runs.
"""

import argparse
import json
import time
from pathlib import Path

import torch
import transformers
from common import arguments, head, measure, row

from speechsquad.audiofiles import read_audio
from speechsquad.components import models
from speechsquad.components.devices import use_device
from speechsquad.data.manifest import read_manifest
from speechsquad.data.squad import read_squad

ASR, QA = "openai/whisper-base", "deepset/tinyroberta-squad2"


def outcomes(figures: dict) -> dict[str, tuple[str, str]]:
    records = map(json.loads, (figures["folder"] / "requests.jsonl").read_text().splitlines())
    return {record["id"]: (record["transcript"], record["answer"]) for record in records}


@torch.inference_mode()
def plain_questions_per_s(folder: Path, manifest: Path, device: str, precision: str, size: int) -> float:
    """As in our run, each question is recognized, and then read both as it was heard and as it was typed."""
    use_device(device)
    questions = read_squad(folder / "squad_subset.json")
    recordings = read_manifest(manifest, {question.id for question in questions})
    asr, qa, dtype = models.fetch(ASR).folder, models.fetch(QA).folder, getattr(torch, precision)
    processor, tokenizer = (
        transformers.AutoProcessor.from_pretrained(asr),
        transformers.AutoTokenizer.from_pretrained(qa),
    )
    whisper = transformers.AutoModelForSpeechSeq2Seq.from_pretrained(asr, dtype=dtype).to(device)
    reader = transformers.AutoModelForQuestionAnswering.from_pretrained(qa, dtype=dtype).to(device)

    def answer(batch: list) -> None:
        clips = [read_audio(recordings[question.id].path).at(16_000).samples for question in batch]
        features = processor(clips, sampling_rate=16_000, return_tensors="pt").input_features.to(device, dtype)
        heard = processor.batch_decode(whisper.generate(features, language="en"), skip_special_tokens=True)
        pairs = {(text.strip(), q.passage) for q, said in zip(batch, heard, strict=True) for text in (q.text, said)}
        inputs = tokenizer([*pairs], padding=True, truncation="longest_first", max_length=384, return_tensors="pt")
        reader(**inputs.to(device)).start_logits.cpu()

    answer(questions[:2])
    began = time.perf_counter()
    for start in range(0, len(questions), size):
        answer(questions[start : start + size])
    return len(questions) / (time.perf_counter() - began)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--precision", default="float16")
    parser.add_argument("--batch-size", type=int, default=64)
    args, words = arguments(parser, __doc__)
    manifest = measure("task=voice", *words)["folder"] / "questions.jsonl"
    words += ["task=accuracy", f"data.manifest={manifest}"]
    place = [f"placement.{s}.{key}={getattr(args, key)}" for s in ("asr", "qa") for key in ("device", "precision")]
    cpu, ours = measure(*words), measure(*words, *place, f"service.batch_size={args.batch_size}")
    plain = plain_questions_per_s(ours["folder"], manifest, args.device, args.precision, args.batch_size)
    reference, found = outcomes(cpu), outcomes(ours)
    same = [100 * sum(reference[id][part] == found[id][part] for id in found) / len(found) for part in (0, 1)]
    head(
        ["device", "q/s", "plain q/s", "ratio", "F1", "CPU's F1", "WER", "CPU's WER", "same words, %", "same answer, %"]
    )
    speed = ours["questions_per_s"]
    row(ours["asr_device"], speed, plain, speed / plain, ours["f1"], cpu["f1"], ours["wer"], cpu["wer"], *same)
