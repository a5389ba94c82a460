"""`ecr-server train`: from labelled corpora to a model folder for the ranker `learned`."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save
from threadpoolctl import threadpool_limits

from ecr.files import staged
from ecr.language import ENGLISH
from ecr_server.cache import open_cache
from ecr_server.ranking.rankers.base import Options, Resources
from ecr_server.ranking.rankers.learned.loaded_model import LoadedModel
from ecr_server.ranking.rankers.learned.model import ADAPTER_FILE, Model, shipped_for
from ecr_server.ranking.rankers.learned.opinions import CachedOpinions
from ecr_server.ranking.rankers.learned.vectors import Vectorizer, frozen_encoders, tuned_encoder
from ecr_server.ranking.rankers.registry import Rankers
from ecr_server.settings import Settings
from ecr_server.training.corpora import TrainingCorpus
from ecr_server.training.held_out import divided
from ecr_server.training.learned.card import model_card
from ecr_server.training.learned.cross_validation import CrossValidation
from ecr_server.training.learned.examples import TrainingExample, examples_of
from ecr_server.training.learned.folds import Fold, tune_folds, two_folds
from ecr_server.training.learned.recipe import Recipe
from ecr_server.training.learned.stacking import fit_stack
from ecr_server.training.learned.trial import Comparison
from ecr_server.training.learned.tuning import averaged
from ecr_server.training.output import CARD_FILE, require_new_folder


def train(
    corpora: Sequence[TrainingCorpus],
    out: Path,
    recipe: Recipe,
    settings: Settings,
    work: Path | None = None,
    report: Callable[[str], None] = lambda _: None,
) -> Comparison | None:
    """`work` keeps the tuned adapters and their vectors, so that a repeated or interrupted run reuses them."""
    require_new_folder(out)
    folds = two_folds([chosen.corpus for chosen in corpora])
    start = Model.load(recipe.start) if recipe.start else None
    recipe = recipe.continuing(start.encoders) if start else recipe
    resources = Resources(settings, cache := open_cache(settings), Rankers(settings, cache).get)
    options, opinions = Options(language=recipe.language), CachedOpinions(settings, cache)
    with tempfile.TemporaryDirectory(prefix="ecr-train-") as scratch, threadpool_limits(1, "blas"):
        (work := work or Path(scratch)).mkdir(parents=True, exist_ok=True)
        report(f"tuning {recipe.tuning.encoder} on each half of the topics")
        files = tune_folds(folds, recipe, work)
        adapter = averaged([load_file(file) for file in files])
        report("encoding each half with the other half's adapter")
        halves = _examples(corpora, folds, files, recipe, replace(settings, model_dir=work), resources)

        validation = CrossValidation(halves, recipe, start)
        opinion_weights = start.opinion_weights if start else None
        if recipe.second_opinion and recipe.language == ENGLISH and (not start or opinion_weights is not None):
            report("weighing the cross-encoder's opinion")
            opinion_weights = validation.opinion_weights(partial(opinions.of_pairs, options=options))
        comparison = None
        if recipe.compare:
            report("comparing the models on held-out topics")
            folder = recipe.start or shipped_for(recipe.language)
            name = "the shipped model" if folder == shipped_for(recipe.language) else str(folder)
            comparison = validation.comparison(LoadedModel(folder, resources, opinions), name, options)

        report(f"fitting and calibrating on {sum(map(len, halves)):,} targets")
        stack = fit_stack([example for half in halves for example in half], recipe, start)
    with staged(out) as folder:
        folder.mkdir()
        (folder / ADAPTER_FILE).write_bytes(save({name: part.astype(np.float16) for name, part in adapter.items()}))
        stack.model(recipe.encoders.pinned(), opinion_weights).save(folder)
        card = model_card(corpora, recipe, stack, comparison, folder)
        (folder / CARD_FILE).write_text(card, encoding="utf-8")
    return comparison


def _examples(
    corpora: Sequence[TrainingCorpus],
    folds: Sequence[Fold],
    adapters: Sequence[Path],
    recipe: Recipe,
    work_settings: Settings,
    resources: Resources,
) -> list[list[TrainingExample]]:
    """For each fold."""
    frozen, generator = frozen_encoders(recipe.encoders, resources.settings), np.random.default_rng(recipe.tuning.seed)
    halves: list[list[TrainingExample]] = []
    for fold, adapter in zip(folds, reversed(adapters), strict=True):
        vectorizer = Vectorizer(tuned_encoder(recipe.tuning.encoder, adapter, work_settings), *frozen, resources.cache)
        halves.append([])
        for chosen, topics in zip(corpora, fold, strict=True):
            held_out = {entry.document.id for entry in divided(chosen.corpus).held_out}
            halves[-1] += examples_of(topics, held_out, vectorizer, Options(language=recipe.language), generator)
    return halves
