"""Tagging with a Hugging Face token-classification model."""

from collections.abc import Sequence

from medlex.audit.paper.entities.spans import Entity, from_tags
from medlex.core.errors import InputError
from medlex.vectors.pretrained import Device, window_length, worker_model

_BATCH = 16


def require_tagging_head(source: str) -> None:
    """Any other model would load too, with a new and random head."""
    from transformers import AutoConfig

    if not any(
        name.endswith("ForTokenClassification") for name in AutoConfig.from_pretrained(source).architectures or ()
    ):
        raise InputError(
            f"The model '{source}' does not classify tokens.", "Give --entities a model trained to find entities."
        )


def tag_texts(texts: Sequence[str], source: str, device: Device) -> list[list[Entity]]:
    """Long texts are read in windows that overlap. A word gets its first piece's tag, where that is most central."""
    import torch

    tokeniser, model = worker_model(source, "AutoModelForTokenClassification", device)
    length = window_length(tokeniser, model)
    windows = tokeniser(
        list(texts),
        max_length=length,
        stride=length // 4,
        truncation=True,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )
    pieces: list[dict[tuple[int, int, int], tuple[int, str]]] = [{} for _ in texts]
    by_length = sorted(range(len(windows.input_ids)), key=lambda window: len(windows.input_ids[window]))
    for first in range(0, len(by_length), _BATCH):
        batch = by_length[first : first + _BATCH]
        ids = {"input_ids": [windows.input_ids[window] for window in batch]}
        with torch.inference_mode():
            logits = model(**tokeniser.pad(ids, padding_side="right", return_tensors="pt").to(model.device)).logits
        for window, labels in zip(batch, logits.argmax(-1).tolist(), strict=True):
            seen, words = pieces[windows.overflow_to_sample_mapping[window]], windows.word_ids(window)
            for at, (word, (start, end)) in enumerate(zip(words, windows.offset_mapping[window], strict=True)):
                if word is not None:
                    vote = (min(at, len(words) - at), model.config.id2label[labels[at]])
                    seen[word, start, end] = max(vote, seen.get((word, start, end), vote))
    return [_entities(text, seen) for text, seen in zip(texts, pieces, strict=True)]


def _entities(text: str, pieces: dict[tuple[int, int, int], tuple[int, str]]) -> list[Entity]:
    words: dict[int, tuple[int, int, str]] = {}
    for (word, start, end), (_, tag) in sorted(pieces.items()):
        start = end - len(text[start:end].lstrip())  # some tokenisers count the space before a word
        if start < end:
            start, _, tag = words.get(word, (start, end, tag))
            words[word] = (start, end, tag)
    return from_tags(words.values())
