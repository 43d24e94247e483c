"""A MALLM config as an experiment: each of its runs is an arm."""

import json
import logging
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Unpack

import msgspec

from folkmoot.core import InputError, Item, Usage
from folkmoot.core.files import storing
from folkmoot.datasets import read_values
from folkmoot.engine import Method
from folkmoot.experiments import Entry, Experiment, level, varied
from folkmoot.experiments.mallm import files
from folkmoot.experiments.mallm.configs import Configs, read_configs
from folkmoot.experiments.mallm.endpoints import Adjust, Endpoints
from folkmoot.experiments.mallm.evaluation import DEFAULT_METRICS, write_scores
from folkmoot.experiments.mallm.inputs import Inputs
from folkmoot.experiments.mallm.keys import SECRETS, Config
from folkmoot.experiments.mallm.logs import Stamp
from folkmoot.experiments.mallm.method import mallm
from folkmoot.experiments.mallm.writeup import WriteUp
from folkmoot.metrics import find_metrics
from folkmoot.panel import Panel, RunOptions
from folkmoot.runs import Runtime, Table, check_outputs
from folkmoot.store import Result

log = logging.getLogger("folkmoot")

_CREDENTIALS = re.compile(r"[^/]*@|\?.*")
_NO_FACTORS = {*SECRETS, "input_json_file_path", "output_json_file_path", "concurrent_api_requests"}


class Batch(Experiment):
    """Runs a single or batch config of MALLM, and writes its output, ablation, eval and stats files.

    flags: config keys that win over the file's; with them, no file is needed.
    metrics, extensive: what the eval and stats files hold.
    models, adjust: specs that sit in place of the config's model, and a function that may change the members.
    options: further options of the method `mallm`.
    layout: see `Layout`. The other settings are as for `Experiment`.
    """

    def __init__(
        self,
        path: str | Path | None = None,
        flags: Mapping[str, Any] | None = None,
        *,
        metrics: Sequence[str] = (),
        extensive: bool = False,
        models: Sequence[str] = (),
        adjust: Adjust = list,
        options: Mapping[str, Any] | None = None,
        layout: Mapping[str, Any] | None = None,
        store: str | Path | None = None,
        concurrency: int | None = None,
        quorum: int | None = None,
        seed: int = 0,
        **settings: Any,
    ) -> None:
        self._configs = configs = read_configs(path, flags or {})
        self._extensive, self._stems = extensive, _stems(configs)
        endpoints, inputs = Endpoints(configs.runs, models, adjust, concurrency), Inputs(seed, dict(layout or {}))
        values = [_settings(run) for run in configs.runs]
        differing = varied(values)
        entries, runtime = [], Runtime(store, concurrency=concurrency)
        for number, (run, name, own) in enumerate(zip(configs.runs, _names(self._stems), values, strict=True), 1):
            try:
                members, judge = endpoints.members(run)
                panel = Panel(members, _method(run, judge)(**options or {}), runtime=runtime, quorum=quorum)
                entries.append(Entry(name, panel, inputs.dataset(run), {key: level(own[key]) for key in differing}))
            except InputError as error:
                raise InputError(f"Run {number}: {error}" if configs.repeats else str(error)) from None
        if len(models) > (seats := max(len(entry.panel.members) for entry in entries)):
            raise InputError(f"{len(models)} models are named for {seats} seats. Name fewer, or raise num_agents.")
        super().__init__(
            entries=entries,
            title=configs.name or (Path(path).stem if path else entries[0].name),
            repeats=1 if configs.repeats is None else configs.repeats,
            metrics=find_metrics(metrics),
            runtime=runtime,
            seed=seed,
            **settings,
        )
        self.outputs = outputs = [output for place in self._places() for output in self._outputs(*place)]
        scored = [files.sibling(output, ending) for output in outputs for ending in ("eval", "stats")]
        check_outputs([*outputs, *scored], [*self.kept, path])

    async def run_async(self, **options: Unpack[RunOptions]) -> Table:
        """As for `Experiment`. The files appear when all is done, each whole; until then the store holds the work."""
        for path in self.outputs:
            files.check_writable(path)
        on_result = options.get("on_result")
        with tempfile.TemporaryDirectory() as folder:

            def stage(item: Item, result: Result) -> None:
                if on_result:
                    on_result(item, result)
                for part, record in enumerate(self._records(item, result)):
                    staged = Path(folder, f"{result.arm}-{result.repeat}-{part}")
                    with storing(staged), staged.open("a", encoding="utf-8") as file:
                        file.write(json.dumps(record, default=str) + "\n")

            options["on_result"] = stage
            results = await super().run_async(**options)
            for arm, repeat in self._places():
                for part, path in enumerate(self._outputs(arm, repeat)):
                    staged = Path(folder, f"{arm}-{repeat}-{part}")
                    finished = not any(map(files.is_unfinished, _read(staged)))
                    if not files.make_way(path, _read(staged), finished=finished):
                        continue
                    files.write_array(path, _read(staged))
                    if self.metrics or self.entries[arm].dataset.scored:
                        await write_scores(path, self.metrics or find_metrics(DEFAULT_METRICS), self._extensive)
        return results

    def _places(self) -> Iterator[tuple[int, int]]:
        return ((arm, repeat) for arm in range(len(self.entries)) for repeat in range(self.repeats))

    def _outputs(self, arm: int, repeat: int) -> list[Path]:
        """Return the output file, and after it any ablation's."""
        stem, run, name = self._stems[arm], self._configs.runs[arm], self._configs.name
        ending = "" if self._configs.repeats is None else f"{f'_{name}' if name else ''}_repeat{repeat + 1}"
        path = Path(f"{stem}{ending}.json")
        return [path, files.sibling(path, "ablation")] if run.use_ablation and not run.use_baseline else [path]

    def _records(self, item: Item, result: Result) -> Iterator[dict[str, Any]]:
        entry, run, verdict = self.entries[result.arm], self._configs.runs[result.arm], result.verdict
        label = (self.seed, entry.name, result.repeat)
        write_up = WriteUp(entry.dataset.name, item, result, label, has_judge=bool(run.judge_intervention))

        def stamp(arm: str, factors: dict[str, str], spent: Sequence[Usage]) -> dict[str, Any]:
            made = Stamp(arm=arm, factors=factors, repeat=result.repeat + 1, status=verdict.status)
            made.failures = verdict.failures
            made.add_all(spent)
            return {files.OWN_FIELD: msgspec.to_builtins(made)}

        alone = write_up.ablation_replies()
        talk = [reply for reply in verdict.transcript if not any(reply is other for other in alone)]
        yield write_up.record() | stamp(entry.name, entry.factors, talk)
        if run.use_ablation and not run.use_baseline:
            yield write_up.ablation() | stamp(f"{entry.name}-ablation", {}, alone)


def _method(run: Config, judge: int | None) -> Method:
    options: dict[str, Any] = {key: value for key, value in asdict(run).items() if key in mallm.options}
    options |= {"judge_model_name": judge, "agent_generators_list": run.agent_generators_list or None}
    return mallm(**options)


def _stems(configs: Configs) -> list[Path]:
    """Return each run's output path without its ending. MALLM would let a later run delete an earlier one's file."""
    stems: dict[Path, Path] = {}
    for number, run in enumerate(configs.runs, 1):
        stem = Path(run.output_json_file_path.removesuffix(".json")).expanduser()
        while stem.resolve() in stems:
            stem = Path(f"{stem}_run{number}")
            log.warning("Run %d names an earlier run's output file, so its own is named after %s.", number, stem.name)
        stems[stem.resolve()] = stem
    return list(stems.values())


def _names(stems: Sequence[Path]) -> list[str]:
    names = [stem.name for stem in stems]
    return names if len(set(names)) == len(names) else [str(stem) for stem in stems]


def _settings(run: Config) -> dict[str, Any]:
    """Return what may tell runs apart. An address that no model uses has not been checked for a password."""
    settings = {key: value for key, value in asdict(run).items() if key not in _NO_FACTORS}
    return {key: _CREDENTIALS.sub("", v) if v and key.endswith("_url") else v for key, v in settings.items()}


def _read(staged: Path) -> Iterator[dict[str, Any]]:
    return (record for _, record in read_values(staged))
