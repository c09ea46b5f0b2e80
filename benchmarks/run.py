"""Run the benchmarks, and exit with 1 if a target is missed. Run nothing else meanwhile."""

import argparse
import sys
import tempfile
from pathlib import Path

from analogies import analogies
from appending import append, many_appends
from chest_reports import chest_reports
from classification import cross_validation
from dry_run import dry_run
from encoding import encoding
from enemies import enemies
from entities import entities
from findings import findings
from fixing import fixing, fixing_large_bank
from forms import forms, forms_large_bank
from growth import increment, scale, updates
from item_rules import flags, flaws
from jobs import jobs
from leaning import leaning
from long_sentence import long_sentence
from measure import warm_up
from nights import huge_bank, large_bank, replay
from numerics import numerics
from peers import DIMS, peers
from predictability import predictability
from real_rates import real_rates
from responses import responses, responses_large
from term_lists import term_lists
from vector_quality import tuned_peers, vectors
from verbs import verbs
from waits import JOBS, waits
from word2vec import word2vec
from word_handling import exported, speller, trained
from workers import workers
from year import year

PARTS = (
    *("jobs", "peers", "vectors", "vector-peers", "increment", "scale"),
    *("analogies", "classification", "predictability", "entities", "findings", "replay"),
    *("large-bank", "year", "flags", "dry-run", "fix", "fix-large-bank"),
    *("long-sentence", "waits", "workers", "huge-bank", "numerics", "real-rates"),
    *("chest-reports", "updates", "append", "many-appends", "word2vec", "speller"),
    *("model2vec", "encode", "term-lists", "enemies", "verbs", "forms"),
    *("forms-large-bank", "responses", "responses-large", "leaning"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="one part; repeat it for more")
    parser.add_argument("--glove", type=Path, help="the folder of Stanford GloVe's four built programs, for `peers`")
    parser.add_argument("--peer-cache", type=Path, help="a folder that keeps the vectors of `vector-peers`")
    parser.add_argument("--earlier", type=Path, help="the `medlex` program of an earlier build, for `waits`")
    parser.add_argument("--job", action="append", choices=JOBS, help="one row of `waits`; repeat it for more")
    parser.add_argument(
        "--dim", action="append", type=int, choices=DIMS, help="one size of `peers`; repeat it for more"
    )
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument(
        "--epochs-at-300", type=int, default=25, choices=range(2, 26), metavar="2..25", help="Stanford's"
    )
    arguments = parser.parse_args()
    parts = arguments.only or PARTS
    if "peers" in parts and not (arguments.glove and (arguments.glove / "glove").is_file()):
        parser.error("`peers` needs --glove, the folder that holds glove, cooccur, shuffle and vocab_count")
    if "waits" in parts and not (arguments.earlier and arguments.earlier.is_file()):
        parser.error("`waits` needs --earlier, such as the .venv/bin/medlex of a clone at an earlier commit")
    if "append" in parts and not (arguments.earlier and arguments.earlier.is_file()):
        parser.error("`append` needs --earlier, the `medlex` program of an earlier build")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        demo = warm_up(folder)
        steps = {
            "jobs": lambda: jobs(folder, demo),
            "classification": lambda: cross_validation(folder),
            "chest-reports": lambda: chest_reports(folder),
            "predictability": predictability,
            "entities": lambda: entities(folder),
            "peers": lambda: peers(
                folder, arguments.glove.resolve(), arguments.threads, arguments.dim or DIMS, arguments.epochs_at_300
            ),
            "vectors": lambda: vectors(folder, arguments.threads),
            "vector-peers": lambda: tuned_peers(folder, arguments.threads, arguments.peer_cache),
            "analogies": lambda: analogies(folder),
            "increment": lambda: increment(folder),
            "term-lists": lambda: term_lists(trained(folder).with_name("exported-warehouse")),
            "speller": lambda: speller(trained(folder)),
            "encode": lambda: encoding(trained(folder)),
            "model2vec": lambda: exported(trained(folder)),
            "append": lambda: append(folder, arguments.earlier.absolute()),
            "many-appends": lambda: many_appends(folder),
            "word2vec": lambda: word2vec(folder),
            "updates": lambda: updates(folder),
            "scale": lambda: scale(folder, arguments.threads),
            "findings": lambda: findings(folder),
            "replay": lambda: replay(folder),
            "large-bank": lambda: large_bank(folder),
            "flags": lambda: flaws() + flags(folder),
            "enemies": lambda: enemies(folder),
            "dry-run": lambda: dry_run(folder),
            "fix": lambda: fixing(folder),
            "fix-large-bank": lambda: fixing_large_bank(folder),
            "forms": lambda: forms(folder),
            "forms-large-bank": lambda: forms_large_bank(folder),
            "long-sentence": lambda: long_sentence(folder),
            "waits": lambda: waits(folder, arguments.earlier.absolute(), arguments.job or JOBS),
            "verbs": lambda: verbs(folder),
            "workers": lambda: workers(folder),
            "huge-bank": lambda: huge_bank(folder),
            "year": lambda: year(folder),
            "numerics": numerics,
            "real-rates": real_rates,
            "leaning": leaning,
            "responses": lambda: responses(folder),
            "responses-large": lambda: responses_large(folder),
        }
        met = [outcome for part in parts for outcome in steps[part]()]
    print(f"\n{sum(met)} of {len(met)} targets met")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
