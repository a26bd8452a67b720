"""Loads a token-classification model and runs it. Only the child process imports this."""

from bisect import bisect_right
from functools import cache
from pathlib import Path

import torch
from anyascii import anyascii
from huggingface_hub import snapshot_download
from transformers import AutoConfig, AutoModelForTokenClassification, AutoTokenizer

from regogate.privacy.names import labels, spans, words
from regogate.privacy.names.process import NOT_CACHED
from regogate.privacy.names.spans import Span
from regogate.privacy.names.words import Word
from regogate.protocol.errors import SetupError

# Weights in any other format are pickles, which run code as they load.
_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]
_MOST_PIECES = 256
_PIECES_AT_ONCE = 512


def load(name: str, revision: str | None, threads: int, *, may_download: bool) -> "Model":
    """Return the model in a folder, in the cache or else on the hub, or raise `SetupError`."""
    torch.set_num_threads(threads)
    if Path(name).is_absolute():
        return Model(Path(name))
    try:
        return Model(_snapshot(name, revision, is_local=True))
    except Exception:  # It is not in the cache, or only part of it is.
        if not may_download:
            raise
        return Model(_snapshot(name, revision, is_local=False))


def _snapshot(name: str, revision: str | None, *, is_local: bool) -> Path:
    try:
        options = {"allow_patterns": _FILES, "ignore_patterns": ["*/*"], "local_files_only": is_local}
        return Path(snapshot_download(name, revision=revision, token=False, **options))
    except Exception as error:
        if is_local:
            raise SetupError(NOT_CACHED) from None
        raise SetupError(
            f"it is not in the cache, and could not be downloaded ({type(error).__name__}). "
            "Check its name and revision, or download it elsewhere and give its folder"
        ) from None


class Model:
    """A named-entity model with its tokenizer."""

    def __init__(self, folder: Path) -> None:
        if not (folder / "config.json").is_file():
            raise SetupError("there is no config.json in that folder. Give one that `save_pretrained` wrote")
        local = {"local_files_only": True, "trust_remote_code": False}
        config = AutoConfig.from_pretrained(folder, **local)
        names = [config.id2label[index] for index in range(len(config.id2label))]
        self.kinds = sorted({kind for name in names if (kind := labels.kind_of(name))})
        if not self.kinds:
            raise SetupError(
                f"none of its labels ({', '.join(names[:12])}) is a person or a street. "
                "Choose a named-entity model, such as dslim/bert-base-NER"
            )
        if not any(folder.glob("*.safetensors")):
            raise SetupError("it has no safetensors weights, and no others are loaded. Convert it, or choose another")
        self._tokenizer = AutoTokenizer.from_pretrained(folder, **local)
        if len(self._tokenizer) < config.vocab_size / 2:
            raise SetupError("its tokenizer's vocabulary is missing. Save the tokenizer in the same folder")
        self._network, report = AutoModelForTokenClassification.from_pretrained(
            folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **local
        )
        if report["missing_keys"]:  # They would be filled in at random.
            raise SetupError("its weights are not those of a token classifier. Choose a named-entity model")
        # One column for each kind, summing its labels, and a last one for "no entity".
        rows = [[*(labels.kind_of(name) == kind for kind in self.kinds), name == "O"] for name in names]
        self._columns = torch.tensor(rows, dtype=torch.float32)
        self._most = min(_MOST_PIECES, self._tokenizer.model_max_length)

    def read(self, texts: list[str], threshold: float) -> list[list[Span]]:
        """Return the names and addresses in each passage."""
        pieces = cache(lambda word: self._tokenizer.encode(f" {word}", add_special_tokens=False))
        passages = [words.split(text) for text in texts]
        for text, each in zip(texts, passages, strict=True):
            words.respell(text, each, pieces, anyascii)
        self._judge(passages)
        return [list(spans.spans(text, each, threshold)) for text, each in zip(texts, passages, strict=True)]

    def _judge(self, passages: list[list[Word]]) -> None:
        """Set each word's chances from those of its pieces."""
        texts, ends = zip(*map(_joined, passages), strict=True)
        encoded = self._tokenizer(
            list(texts),
            truncation=True,
            max_length=self._most,
            stride=self._most // 4,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
            split_special_tokens=True,
        )
        windows = zip(encoded["overflow_to_sample_mapping"], encoded["offset_mapping"], strict=True)
        for (index, offsets), rows in zip(windows, self._run(encoded["input_ids"]), strict=True):
            by_word: dict[int, list[list[float]]] = {}
            for (start, end), row in zip(offsets, rows, strict=False):
                if texts[index][start:end].strip():
                    by_word.setdefault(bisect_right(ends[index], end - 1), []).append(row)
            for place, own in by_word.items():
                word = passages[index][place]
                # Many models are trained on a word's first piece alone.
                for column, kind in enumerate(self.kinds):
                    mean = sum(row[column] for row in own) / len(own)
                    word.chances[kind] = max(word.chances.get(kind, 0), own[0][column], mean)
                word.is_entity |= own[0][-1] < 0.5

    def _run(self, windows: list[list[int]]) -> list[list[list[float]]]:
        """Return the columns for each piece. Windows of like length go together, since padding costs as text does."""
        waiting = sorted(range(len(windows)), key=lambda index: len(windows[index]), reverse=True)
        rows: dict[int, list[list[float]]] = {}
        while waiting:
            longest = len(windows[waiting[0]])
            batch = [each for each in waiting[: _PIECES_AT_ONCE // longest] if len(windows[each]) >= 0.7 * longest]
            padded = self._tokenizer.pad(
                {"input_ids": [windows[each] for each in batch]}, padding_side="right", return_tensors="pt"
            )
            with torch.inference_mode():
                chances = self._network(**padded).logits.softmax(-1) @ self._columns
            rows.update(zip(batch, chances.tolist(), strict=True))
            del waiting[: len(batch)]
        return [rows[index] for index in range(len(windows))]


def _joined(passage: list[Word]) -> tuple[str, list[int]]:
    """Return the text as it is respelt, and where each word ends in it."""
    text, ends, done = "", [], 0
    for word in passage:
        text += " " * (word.start > done) + word.spelt
        ends.append(len(text))
        done = word.end
    return text, ends
