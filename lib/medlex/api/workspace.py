"""The public verbs. They are the command line's, with DataFrames in and out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from medlex.api import apply as apply_api
from medlex.api import audit as audit_api
from medlex.api import check as check_api
from medlex.api import classify as classify_api
from medlex.api import embed as embed_api
from medlex.api import encode as encode_api
from medlex.api import evaluate as evaluate_api
from medlex.api import expand as expand_api
from medlex.api import fix as fix_api
from medlex.api import ingest as ingest_api
from medlex.api import maintenance as maintenance_api
from medlex.api import neighbours as neighbours_api
from medlex.api import review as review_api
from medlex.api import runs
from medlex.api import scrape as scrape_api
from medlex.api.options import DEFAULT_WAREHOUSE, Options, listed, standards
from medlex.api.results import AuditResult, EmbedResult, Result, result_of
from medlex.core.progress import PrintedProgress, Progress

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.ml import Pipeline, PipelineModel
    from pyspark.sql import SparkSession

    from medlex.api.options import Data, File, Files


class Workspace:
    """A warehouse, the Spark session that works on it, and the settings for its runs.

    - `spark`: Used as it is, and never stopped or reconfigured. With none, a local session starts at the first need.
    - `warehouse`: The folder or URI of the tables.
    - `config`: A TOML file of settings. A verb's `settings` win over it, and its other keywords win over both.
    - `quiet`: Keep the names of the steps off standard error.
    """

    def __init__(
        self,
        spark: SparkSession | None = None,
        warehouse: File = DEFAULT_WAREHOUSE,
        *,
        config: File | None = None,
        quiet: bool = False,
    ) -> None:
        self._spark, self._warehouse, self._config, self._quiet = spark, warehouse, _path(config), quiet

    def __repr__(self) -> str:
        return f"Workspace(warehouse={str(self._warehouse)!r})"

    @property
    def spark(self) -> SparkSession:
        """The session given, or else the one that medlex starts."""
        from medlex.runtime.abilities import with_optional_libraries

        return with_optional_libraries(self._options().context().spark)

    def embed(
        self,
        data: Data | None = None,
        *,
        out: File,
        name: str | None = None,
        preset: str | None = None,
        dims: Sequence[int] | None = None,
        seed: int | None = None,
        questions: File | None = None,
        pairs: File | None = None,
        baselines: Files = (),
        classify: bool | None = None,
        labelled: Data | None = None,
        within_fold: bool = False,
        map: bool | None = None,
        warm_start: bool = False,
        append: bool = False,
        allow_retire: bool = False,
        group_column: str | None = None,
        pipeline: Pipeline | PipelineModel | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> EmbedResult:
        """Train word vectors, test them on analogy `questions` and rated `pairs`, and compare them with `baselines`.

        - `data`: The corpus. A Spark or pandas DataFrame, or files, folders or globs. With none, what `name` holds.
        - `out`: The folder for the vectors and the report.
        - `name`: Identifies the corpus between runs, so that only its changes are counted.
        - `preset`: `recommended` (the default), or `paper` for the published method.
        - `dims`: The vector sizes to train. The default is the preset's.
        - `seed`: The same input and seed give the same result. The default is 1.
        - `questions`: A file of analogies to test the vectors on.
        - `pairs`: A file of rated pairs to test the vectors on.
        - `baselines`: Vector files to compare with.
        - `classify`: Test the vectors on the corpus's labels. The default is to, if there are `baselines` and labels.
        - `labelled`: Documents to classify in place of the corpus, in any form that `data` takes.
        - `within_fold`: Test vectors that were trained without each fold's test half. `recommended` always does.
        - `map`: Draw a map of the frequent words. The default is to, if there are `baselines`.
        - `warm_start`: Start from the last vectors of this `name`.
        - `append`: Add `data` to what `name` holds, and retire nothing.
        - `allow_retire`: Accept an input that shrinks the corpus or bank by over 5% and over 10 rows.
        - `group_column`: The column that says whose note a document is, if it has no usual name.
        - `pipeline`: A Spark NLP pipeline that makes tokens of the column `text`, in place of medlex's rules.
        - `settings`: A mapping in the shape of the config file, which it wins over.
        """
        batch = {**_batch(append, allow_retire), "group_column": group_column}
        options = self._options(settings, preset=preset, embed={"dims": dims, "seed": seed}, input=batch)
        summary = embed_api.embed(
            data,
            out,
            options,
            name=name,
            questions=_path(questions),
            pairs=_path(pairs),
            warm_start=warm_start,
            baselines=baselines,
            classify=classify,
            labelled=labelled,
            within_fold=within_fold,
            map=map,
            pipeline=pipeline,
        )
        return EmbedResult(options.context(), "embed", summary)

    def audit(
        self,
        data: Data | None = None,
        *,
        out: File,
        name: str | None = None,
        preset: str | None = None,
        seed: int | None = None,
        attributes: Sequence[str] | None = None,
        append: bool = False,
        allow_retire: bool = False,
        refit: bool = False,
        redact: bool = False,
        style: File | None = None,
        targets: File | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> AuditResult:
        """Find the wording that differs between groups of patients. With `name`, continue that bank's history.

        - `data`: The bank. A Spark or pandas DataFrame, or files, folders or globs. With none, what `name` holds.
        - `out`: The folder for the report, the findings and the workbook.
        - `name`: Identifies the bank between runs, for its history and verdicts.
        - `preset`: `recommended` (the default), or `paper` for the published method.
        - `seed`: The same input and seed give the same result. The default is 1.
        - `attributes`: Metadata columns of the bank to test too, besides what is read from the stems.
        - `append`: Add `data` to what `name` holds, and retire nothing.
        - `allow_retire`: Accept an input that shrinks the corpus or bank by over 5% and over 10 rows.
        - `refit`: Renew the clusters, and all else that is carried over from the last run.
        - `redact`: Keep all that an item says out of the files in `out` and of the summary.
        - `style`: A house-style file, which changes the rules that flag items.
        - `targets`: A CSV file of the shares that balance should expect.
        - `settings`: A mapping in the shape of the config file, which it wins over.
        """
        own = {"seed": seed, "attributes": attributes and listed(attributes), "redact": redact or None}
        own |= standards(style, targets)
        options = self._options(settings, preset=preset, audit=own, input=_batch(append, allow_retire))
        return AuditResult(options.context(), "audit", audit_api.audit(data, out, options, name=name, refit=refit))

    def review(
        self,
        verdicts: File | pd.DataFrame,
        *,
        name: str | None = None,
        reviewer: str | None = None,
        overwrite: bool = False,
    ) -> Result:
        """Store answers to findings, flags, rules and edits. The summary lists any `conflicts`, with both values.

        - `verdicts`: A filled-in workbook, the decisions file that a report saved, or a frame. A frame has `verdict`
          with `finding_id`, `flag_id` or `rule_id`, or `decision` with `edit_id`, and `note` if you like.
        - `name`: The bank that they are for. The default is the one named in the file, or the one audited last.
        - `reviewer`: Who gave them. The default is the name in the file, or else your login.
        - `overwrite`: In a conflict, take the file's answer over the stored one.
        """
        options = self._options()
        summary = review_api.review(verdicts, options, name=name, reviewer=reviewer, overwrite=overwrite)
        return Result(options.context(), "review", summary)

    def fix(
        self,
        *,
        name: str,
        out: File,
        findings: str | Sequence[str] | None = None,
        rules: str | Sequence[str] | None = None,
        limit: int | None = None,
    ) -> Result:
        """Propose edits that would resolve the open social findings and the flags of severity error. No Spark starts.

        - `name`: The bank. Its last audit is used.
        - `out`: The folder for `edits.xlsx`, `edits.csv` and the page.
        - `findings`: Only these findings, of any kind, by id or term.
        - `rules`: Only the flags of these rules or families, of any severity.
        - `limit`: Propose at most this many edits.
        """
        options = self._options()
        summary = fix_api.fix(name, out, options, findings=findings, rules=rules, limit=limit)
        return Result(options.context(), "fix", summary)

    def apply(
        self,
        edits: File,
        bank: File,
        *,
        out: File,
        name: str | None = None,
        all: bool = False,
        reviewer: str | None = None,
        overwrite: bool = False,
        settings: Mapping[str, Any] | None = None,
    ) -> Result:
        """Write a copy of the bank's own file with the accepted edits, and store the decisions. It starts no Spark.

        - `edits`: `edits.xlsx` or `edits.csv` from `fix`, filled in, or the decisions file that its page saved.
        - `bank`: The bank's file, which is never changed.
        - `out`: The copy to write, in the same format.
        - `name`: The bank. The default is the one that the edits were proposed for.
        - `all`: Take every row that is not rejected.
        - `reviewer`: Who decided. The default is the name in the file, or else your login.
        - `overwrite`: In a conflict, take the file's decision over the stored one.
        - `settings`: Its `input` wins over the settings with which the bank was last read.
        """
        options = self._options(settings)
        summary = apply_api.apply(
            edits, bank, out, options, name=name, take_all=all, reviewer=reviewer, overwrite=overwrite
        )
        return Result(options.context(), "apply", summary)

    def verdicts(
        self, *, name: str | None = None, ids: str | Sequence[str] = (), current: bool = False
    ) -> pd.DataFrame:
        """The history of a bank's answers, oldest first, with who gave each and when.

        - `name`: The bank. The default is the one audited or reviewed last.
        - `ids`: Only these findings, flags or edits, or rules as `rule:NAME`.
        - `current`: Only the answers that hold now.
        """
        import pandas as pd

        from medlex.audit.review.summary import ListedVerdict

        rows = review_api.list_verdicts(self._options(), name=name, ids=listed(ids), current=current)["verdicts"]
        return pd.DataFrame(rows, columns=list(ListedVerdict.__annotations__))

    def check(
        self, draft: File, *, name: str | None = None, gender: str | None = None, age: str | float | None = None
    ) -> pd.DataFrame:
        """A row for each open finding that a stem, or a file of stems, would add to. It starts no Spark.

        - `draft`: One stem, or the path of a file of stems.
        - `name`: The bank whose findings to check against. The default is the one audited last.
        - `gender`: The patient's gender, for stems that do not give it.
        - `age`: The patient's age, for stems that do not give it.
        """
        stated = None if age is None else str(age)
        summary = check_api.check(str(draft), self._options(), name=name, gender=gender, age=stated)
        return check_api.findings_frame(summary)

    def flags(
        self,
        draft: File,
        *,
        options: Sequence[str] = (),
        key: str | None = None,
        name: str | None = None,
        style: File | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """A row for each flag that `medlex check` gives a stem or a file of items. It needs no audit and no Spark.

        - `draft`: One stem, or the path of a file of items or of a bank's ids.
        - `options`: The options of that one stem.
        - `key`: The right one of them, by its letter or its text.
        - `name`: The bank whose house style and verdicts apply. The default is the one audited last, if any.
        - `style`: A house-style file, in place of the bank's.
        - `settings`: A mapping in the shape of the config file, which it wins over.
        """
        given = self._options(settings, audit=standards(style, None))
        return check_api.flags_frame(check_api.check(str(draft), given, name=name, choices=listed(options), key=key))

    def balance(
        self,
        form: File,
        *,
        name: str | None = None,
        targets: File | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """A form's balance beside the targets and the bank, as `medlex check` gives it. It starts no Spark.

        - `form`: The path of a file of items, or of a bank's ids.
        - `name`: The bank. The default is the one audited last, if any.
        - `targets`: A CSV file of the shares to expect, in place of the bank's.
        - `settings`: A mapping in the shape of the config file, which it wins over.
        """
        given = self._options(settings, audit=standards(None, targets))
        return check_api.balance_frame(check_api.check(str(form), given, name=name))

    def neighbours(
        self,
        word: str | Sequence[str],
        *,
        vectors: File | None = None,
        name: str | None = None,
        dim: int | None = None,
        top: int = 10,
    ) -> pd.DataFrame:
        """The nearest words and their cosines, in a file or in the corpus's newest vectors. It starts no Spark.

        - `word`: A word, a phrase or a misspelling. For a list of them, the frame also has the column `term`.
        - `vectors`: A model, its folder, or a vector file. The default is the corpus's newest vectors.
        - `name`: Which corpus's newest vectors to use. It is needed if several have some.
        - `dim`: Use the vectors of this size. The default is the largest.
        - `top`: How many words to list for each term.
        """
        found = neighbours_api.neighbours(word, self._options(), vectors=_path(vectors), name=name, dim=dim, top=top)
        return neighbours_api.neighbours_frame(found, word)

    def expand(
        self,
        terms: str | Sequence[str],
        *,
        name: str | None = None,
        dim: int | None = None,
        top: int = 20,
        out: File | None = None,
    ) -> pd.DataFrame:
        """A term list for a cohort search, with each phrase's kind, count and an example. It starts no Spark.

        - `terms`: A word, an abbreviation or a phrase, or a list of them.
        - `name`: Which corpus and its newest model to use. It is needed if several have one.
        - `dim`: Use the model of this size. The default is the largest.
        - `top`: How many phrases to list for each term, besides the term itself.
        - `out`: A CSV file to write the table to.
        """
        import pandas as pd

        found = expand_api.expand(terms, self._options(), name=name, dim=dim, top=top, out=_path(out))
        return pd.DataFrame(found["phrases"])

    def encode(
        self,
        data: Data,
        *,
        out: File | None = None,
        name: str | None = None,
        vectors: File | None = None,
        dim: int | None = None,
        blend: str | None = None,
        blend_share: float | None = None,
        lines: bool = False,
        settings: Mapping[str, Any] | None = None,
    ) -> Result:
        """Give each row a vector, in the table `encoded`. For strings in memory, use `medlex.load`.

        - `data`: A Spark or pandas DataFrame, or files, folders or globs. A small input starts no Spark.
        - `out`: A Parquet file to write them to as well.
        - `name`: Which corpus's newest model to use. It is needed if several have one.
        - `vectors`: A model, its folder, or a vector file. The default is the corpus's newest model.
        - `dim`: Use the model of this size. The default is the largest.
        - `blend`: A Hugging Face sentence encoder, by name or folder, whose vector is set beside each of ours.
        - `blend_share`: That encoder's share of each cosine. The default is 0.45.
        - `lines`: Each line of a text is a text of its own.
        - `settings`: A mapping in the shape of the config file, which it wins over.
        """
        options = self._options(settings)
        summary = encode_api.encode(
            data,
            options,
            out=_path(out),
            vectors=_path(vectors),
            name=name,
            dim=dim,
            blend=blend,
            blend_share=blend_share,
            lines=lines,
            store=True,
        )
        return Result(options.context(), "encode", summary)

    def evaluate_analogies(
        self,
        vectors: Files,
        *,
        questions: File,
        out: File | None = None,
        preset: str | None = None,
        seed: int | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Result:
        """Score vector files on analogies, and test those of one size against each other.

        - `vectors`: One or more vector files, in any format that medlex reads.
        - `questions`: A file of rows of a, b, c and d, under `#` or `:` headings.
        - `out`: A folder for a report, with its charts and tables.
        - `preset`: `recommended` (the default), or `paper` for the published method.
        - `seed`: Of the bootstrap. The default is 1.
        - `settings`: A mapping in the shape of the config file, which it wins over.
        """
        options, files = self._options(settings, preset=preset, embed={"seed": seed}), list(map(Path, listed(vectors)))
        summary = evaluate_api.evaluate_analogies(files, Path(questions), options, _path(out))
        return Result(options.context(), "analogies", summary)

    def evaluate_similarity(
        self,
        vectors: Files,
        *,
        pairs: File,
        out: File | None = None,
        seed: int | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Result:
        """Correlate the cosines of models with people's ratings, and test every two of them against each other.

        - `vectors`: One or more models or vector files, in any format that medlex reads.
        - `pairs`: A file of rows of two terms or sentences and a rating.
        - `out`: A folder for a report, with its tables.
        - `seed`: Of the bootstrap. The default is 1.
        - `settings`: A mapping in the shape of the config file, which it wins over.
        """
        options, files = self._options(settings, embed={"seed": seed}), [Path(file) for file in listed(vectors)]
        summary = evaluate_api.evaluate_similarity(files, Path(pairs), options, _path(out))
        return Result(options.context(), "similarity", summary)

    def evaluate_classification(
        self,
        data: Data | None = None,
        *,
        vectors: Files,
        out: File | None = None,
        name: str | None = None,
        preset: str | None = None,
        seed: int | None = None,
        within_fold: bool = False,
        train_on: Data | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Result:
        """Compare vector files by 5x2 cross-validation on a labelled corpus, and keep a classifier.

        - `data`: The labelled corpus, in any form that `embed` takes. With none, what `name` holds.
        - `vectors`: Vector files: yours first, and then those to compare with.
        - `out`: A folder for the report, the classifier and `errors.xlsx`.
        - `name`: Identifies the corpus between runs.
        - `preset`: `recommended` (the default), or `paper` for the published method.
        - `seed`: The same input and seed give the same result. The default is 1.
        - `within_fold`: Also test vectors of the first file's size, trained in each fold without its test half.
        - `train_on`: The corpus for those vectors, which implies `within_fold`. The default is the labelled one.
        - `settings`: A mapping in the shape of the config file, which it wins over.
        """
        options = self._options(settings, preset=preset, embed={"seed": seed})
        summary = evaluate_api.evaluate_classification(
            data, vectors, options, out=out, name=name, within_fold=within_fold, train_on=train_on
        )
        return Result(options.context(), "classification", summary)

    def classify(
        self,
        data: Data,
        *,
        model: File | None = None,
        name: str | None = None,
        out: File | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Result:
        """Label documents into the table `classified`, by a classifier's file or by the corpus's newest.

        - `data`: The documents. A Spark or pandas DataFrame, or files, folders or globs.
        - `model`: A `classifier.npz`, or its folder. The default is the corpus's newest classifier.
        - `name`: Which corpus's newest classifier to use. It is needed if several have one.
        - `out`: A folder for `labels.csv`.
        - `settings`: A mapping in the shape of the config file, which it wins over.
        """
        options = self._options(settings)
        summary = classify_api.classify_table(data, options, model=model, name=name, out=out)
        return Result(options.context(), "classify", summary)

    def ingest(
        self,
        kind: Literal["corpus", "items"],
        data: Data,
        *,
        name: str,
        append: bool = False,
        allow_retire: bool = False,
        settings: Mapping[str, Any] | None = None,
    ) -> Result:
        """Only load a corpus or a bank, for `embed` or `audit` to take by its name.

        - `kind`: `corpus` for documents, or `items` for a bank.
        - `data`: A Spark or pandas DataFrame, or files, folders or globs.
        - `name`: What to store it under.
        - `append`: Add `data` to what `name` holds, and retire nothing.
        - `allow_retire`: Accept an input that shrinks the corpus or bank by over 5% and over 10 rows.
        - `settings`: A mapping in the shape of the config file, which it wins over.
        """
        options = self._options(settings, input=_batch(append, allow_retire))
        return Result(options.context(), f"ingest {kind}", ingest_api.ingest(kind, data, name, options))

    def scrape(
        self,
        urls: str | Sequence[str] = (),
        *,
        name: str,
        profile: File | None = None,
        hosts: str | Sequence[str] = (),
        offline: bool = False,
        settings: Mapping[str, Any] | None = None,
    ) -> Result:
        """Crawl from pages or sitemaps into the corpus `name`.

        - `urls`: Pages or sitemaps to start from. With none, those of the profile or of the last crawl.
        - `name`: The corpus to store the articles in.
        - `profile`: A site profile: a TOML file, or the name of a built-in one.
        - `hosts`: Further hosts that the crawl may visit.
        - `offline`: Fetch nothing, and extract again from the stored pages.
        - `settings`: A mapping in the shape of the config file, which it wins over.
        """
        options = self._options(settings)
        return Result(options.context(), "scrape", scrape_api.scrape(urls, name, options, profile, hosts, offline))

    def runs(self, *, name: str | None = None, job: str | None = None) -> pd.DataFrame:
        """Every run, oldest first, and for an audit the counts of what changed.

        - `name`: Only the runs of this corpus or bank.
        - `job`: Only the runs of this job, such as `audit` or `embed`.
        """
        import pandas as pd

        rows = runs.list_runs(self._options(), name=name, job=job, limit=None)["runs"]
        return pd.DataFrame([{**row, **(row["changes"] or {})} for row in rows]).drop(
            columns="changes", errors="ignore"
        )

    def result(self, run: str = "latest", *, name: str | None = None, out: File | None = None) -> Result:
        """A past run, by its id or as `latest` or `previous`. With `out`, its report is written again there.

        - `run`: A run's id, `latest` or `previous`.
        - `name`: Look only among the runs of this corpus or bank.
        - `out`: A folder to write the run's report to.
        """
        options = self._options()
        found = runs.show_run(run, options, name=name)
        summary = found["summary"]
        if isinstance(summary.get("files"), list):  # a later run may have replaced those that it wrote
            summary["files"] = []
        if out:
            summary |= runs.rewrite_report(found["run"], out, options)
        return result_of(options.context(), found["job"], summary)

    def rename(self, old: str, new: str, *, merge: bool = False) -> Result:
        """Give a corpus or bank another name. Its history and verdicts go with it, and its workbooks stay valid.

        - `old`: The name that it has had.
        - `new`: Its new name. If that has runs, the two histories are joined.
        - `merge`: Join them even if they share under half of their texts.
        """
        options = self._options()
        return Result(options.context(), "rename", maintenance_api.rename(old, new, options, merge=merge))

    def forget(
        self,
        ids: str | Sequence[str] = (),
        *,
        name: str | None = None,
        unnamed: bool = False,
        retired: bool = False,
        all: bool = False,
        confirm: bool = False,
    ) -> Result:
        """Erase documents or items for good, with all that was made from them. Output files and backups stay.

        - `ids`: The documents or items to erase, in every version.
        - `name`: The corpus or bank to erase from.
        - `unnamed`: Erase from the runs that had no name.
        - `retired`: Erase every version that is no longer current.
        - `all`: Erase the whole corpus or bank, with its answers.
        - `confirm`: Do it. Without this, the error that is raised says what would be erased.
        """
        options, wanted = self._options(), [ids] if isinstance(ids, str | int) else list(ids)
        summary = maintenance_api.forget(
            wanted, options, name=name, unnamed=unnamed, retired=retired, everything=all, confirm=confirm
        )
        return Result(options.context(), "forget", summary)

    def _options(self, settings: Mapping[str, Any] | None = None, **keywords: Any) -> Options:
        from medlex.core.config import merged

        progress = Progress() if self._quiet else PrintedProgress()
        return Options(self._warehouse, self._config, merged(settings or {}, keywords), progress, self._spark)


def _path(file: File | None) -> Path | None:
    return None if file is None else Path(file)


def _batch(append: bool, allow_retire: bool) -> dict[str, bool | None]:
    """A switch that is off leaves the config file's value."""
    return {"append": append or None, "allow_retire": allow_retire or None}
