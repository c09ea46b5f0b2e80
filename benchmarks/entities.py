"""The tagger, trained on BioNLP13CG's training set alone and scored on its test set."""

from pathlib import Path

from measure import DATA, medlex, show, target

SCISPACY = 0.7775


def entities(folder: Path) -> list[bool]:
    train, devel, test = (DATA / "entities" / f"bionlp13cg-{part}.tsv.gz" for part in ("train", "devel", "test"))
    trained = medlex("entities", "train", train, "--dev", devel, "--out", "tagger.npz", cwd=folder)
    show("entities train", trained)
    tested = medlex("entities", "score", test, "--entities", "tagger.npz", cwd=folder).summary["scores"]
    for part, scores in (("devel", trained.summary["scores"]), ("test", tested)):
        print("{}: precision {precision:.4f}, recall {recall:.4f}, F1 {f1:.4f}".format(part, **scores))
    return [target(f"the tagger's F1 on the test set at least {SCISPACY}", tested["f1"], tested["f1"] >= SCISPACY)]
