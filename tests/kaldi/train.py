"""Train the eight-word Kaldi model in model/, which lets the tests run the real decoder with no download.

To remake it, in about two minutes:

    micromamba create -y -p ~/kaldi -c conda-forge 'kaldi=5.5.1172=cpu*'
    PATH="$PATH:$HOME/kaldi/bin" python tests/kaldi/train.py

Piper says random strings of the words, a monophone GMM aligns them, and a small nnet3 TDNN learns the alignments. The
grammar is a free loop of the words, so a right transcript comes from the audio alone. It knows these voices only.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from speechsquad.audio import Audio
from speechsquad.components.tts.piper import Piper

MODEL = Path(__file__).parent / "model"
VOICES = ["en_US-ljspeech-medium", "en_US-john-medium", "en_US-kristin-medium"]
RATE_HZ = 16_000
SENTENCES_PER_VOICE, TAKES = 160, 3
CEPSTRA, HIDDEN, CONTEXT, EPOCHS = 20, 128, 10, 10

LEXICON = {
    "bridge": "B R IH JH",
    "built": "B IH L T",
    "opened": "OW P AH N D",
    "river": "R IH V ER",
    "the": "DH AH",
    "was": "W AH Z",
    "when": "W EH N",
    "who": "HH UW",
}
WORDS = ["<eps>", *LEXICON]
PHONES = ["<eps>", "SIL", *sorted(set(" ".join(LEXICON.values()).split()))]
STATES = 3  # of each phone

MFCC_CONF = f"--use-energy=false\n--dither=0\n--num-ceps={CEPSTRA}\n--low-freq=60\n--high-freq=7000\n"
MODEL_CONF = "--acoustic-scale=0.3\n--beam=15\n--lattice-beam=2\n--endpoint.silence-phones=1\n"
NETWORK = f"""
input-node name=input dim={CEPSTRA}
component name=norm type=BatchNormComponent dim={CEPSTRA}
component-node name=norm component=norm input=input
component name=a1 type=NaturalGradientAffineComponent input-dim={5 * CEPSTRA} output-dim={HIDDEN}
component-node name=a1 component=a1 input=Append({", ".join(f"Offset(norm, {t})" for t in (-4, -2, 0, 2, 4))})
component name=r1 type=RectifiedLinearComponent dim={HIDDEN}
component-node name=r1 component=r1 input=a1
component name=a2 type=NaturalGradientAffineComponent input-dim={3 * HIDDEN} output-dim={HIDDEN}
component-node name=a2 component=a2 input=Append(Offset(r1, {4 - CONTEXT}), r1, Offset(r1, {CONTEXT - 4}))
component name=r2 type=RectifiedLinearComponent dim={HIDDEN}
component-node name=r2 component=r2 input=a2
component name=a3 type=NaturalGradientAffineComponent input-dim={HIDDEN} output-dim={STATES * (len(PHONES) - 1)}
component-node name=a3 component=a3 input=r2
component name=softmax type=LogSoftmaxComponent dim={STATES * (len(PHONES) - 1)}
component-node name=softmax component=softmax input=a3
output-node name=output input=softmax objective=linear
"""


def run(work, script):
    command = ["bash", "-e", "-o", "pipefail", "-c", script]
    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # so that sums keep their order
    result = subprocess.run(command, cwd=work, env=os.environ | one_thread, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(f"{script}\n{result.stderr[-2000:]}")


def take(speech, rng):
    """The speech at another speed and level, between pauses, over noise or digital silence."""
    samples = Audio(speech.samples, round(speech.rate_hz * rng.uniform(0.92, 1.08))).at(RATE_HZ).samples
    samples = np.pad(samples * rng.uniform(0.1, 0.9) / np.abs(samples).max(), rng.integers(0, RATE_HZ // 3, 2))
    return Audio(samples + rng.choice([0, 0, 1e-4, 1e-3, 3e-3]) * rng.standard_normal(len(samples)), RATE_HZ)


def write_corpus(work):
    rng = np.random.default_rng(0)
    recordings, transcripts = [], []
    for voice in VOICES:
        piper = Piper(voice, stream=False)
        strings = [rng.choice(list(LEXICON), rng.integers(2, 7)) for _ in range(SENTENCES_PER_VOICE)]
        for words in [[word] for word in LEXICON] + strings:
            text = " ".join(words) + rng.choice([".", "?"])
            speech = Audio(np.concatenate(list(piper.speak(text))), piper.rate_hz)
            for _ in range(TAKES):
                name = f"{len(recordings):04}"
                (work / f"{name}.wav").write_bytes(take(speech, rng).wav())
                recordings.append(f"{name} {name}.wav\n")
                transcripts.append(f"{name} {' '.join(str(WORDS.index(word)) for word in words)}\n")
    (work / "wav.scp").write_text("".join(recordings))
    (work / "text").write_text("".join(transcripts))


def write_language(work):
    """The phones' topology, the lexicon with optional silence between words, and the word loop."""
    phones = " ".join(map(str, range(1, len(PHONES))))
    states = "".join(
        f"<State> {i} <PdfClass> {i} <Transition> {i} 0.75 <Transition> {i + 1} 0.25 </State>\n" for i in range(STATES)
    )
    entry = f"<ForPhones> {phones} </ForPhones>\n{states}<State> {STATES} </State>"
    (work / "topo").write_text(f"<Topology> <TopologyEntry>\n{entry}\n</TopologyEntry> </Topology>\n")

    arcs = ["0 0 SIL <eps> 0.7"]
    for word, spelling in LEXICON.items():
        sounds = spelling.split()
        path = [0, *range(len(arcs), len(arcs) + len(sounds) - 1), 0]
        arcs += [f"{path[i]} {path[i + 1]} {sound} {'<eps>' if i else word}" for i, sound in enumerate(sounds)]
    (work / "L.txt").write_text("\n".join([*arcs, "0\n"]))
    (work / "G.txt").write_text("".join(f"0 0 {word} {word} 2\n" for word in LEXICON) + "0\n")
    for name, symbols in (("phones.txt", PHONES), ("words.txt", WORDS)):
        (work / name).write_text("".join(f"{symbol} {i}\n" for i, symbol in enumerate(symbols)))
    run(
        work,
        """
        fstcompile --isymbols=phones.txt --osymbols=words.txt L.txt | fstarcsort --sort_type=olabel > L.fst
        fstcompile --isymbols=words.txt --osymbols=words.txt G.txt | fstarcsort > G.fst
        """,
    )


def align(work):
    """From a flat start: equal alignments, and then rounds of Viterbi training."""
    (work / "mfcc.conf").write_text(MFCC_CONF)
    run(
        work,
        f"""
        compute-mfcc-feats --config=mfcc.conf scp:wav.scp ark:feats
        compute-mfcc-feats --dither=0 scp:wav.scp ark:- | apply-cmvn-sliding --center ark:- ark:- |
            add-deltas --delta-order=1 ark:- ark:deltas
        gmm-init-mono --train-feats=ark:deltas topo 26 gmm tree
        compile-train-graphs tree gmm L.fst ark:text ark:graphs
        align-equal-compiled ark:graphs ark:deltas ark:alignments
        for round in $(seq 20); do
            gmm-acc-stats-ali gmm ark:deltas ark:alignments stats
            gmm-est --mix-up=$(({STATES * len(PHONES)} + 12 * round)) gmm stats gmm
            gmm-align-compiled --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=20 --retry-beam=80 \
                gmm ark:graphs ark:deltas ark:alignments
        done
        """,
    )


def train(work):
    (work / "network").write_text(NETWORK)
    run(
        work,
        f"""
        ali-to-pdf gmm ark:alignments ark:- | ali-to-post ark:- ark:targets
        nnet3-get-egs --num-pdfs={STATES * (len(PHONES) - 1)} --left-context={CONTEXT} --right-context={CONTEXT} \
            --num-frames=16 ark:feats ark:targets ark:examples
        nnet3-init --srand=0 network raw
        """,
    )
    for epoch, rate in enumerate(np.geomspace(2e-3, 1e-4, EPOCHS)):
        run(
            work,
            f"""
            nnet3-copy --learning-rate={rate} raw raw
            nnet3-shuffle-egs --srand={epoch} ark:examples ark:- | nnet3-merge-egs --minibatch-size=32 ark:- ark:- |
                nnet3-train --use-gpu=no raw ark:- raw
            """,
        )
    run(
        work,
        """
        nnet3-am-init gmm raw - | nnet3-am-copy --prepare-for-test - final.mdl
        compile-graph --self-loop-scale=0.3 tree gmm L.fst G.fst HCLG.fst
        """,
    )


def main():
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        write_language(work)
        write_corpus(work)
        align(work)
        train(work)
        (work / "model.conf").write_text(MODEL_CONF)
        for part in ("am/final.mdl", "graph/HCLG.fst", "graph/words.txt", "conf/mfcc.conf", "conf/model.conf"):
            (MODEL / part).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(work / Path(part).name, MODEL / part)


if __name__ == "__main__":
    main()
