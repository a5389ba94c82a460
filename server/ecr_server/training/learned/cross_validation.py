"""Networks that are fitted on one half of the topics, at work on the other half."""

from collections.abc import Sequence
from functools import cached_property, partial

from ecr_server.inference.arrays import Floats
from ecr_server.ranking.rankers.base import Options
from ecr_server.ranking.rankers.learned.learner import LearnedLearner
from ecr_server.ranking.rankers.learned.loaded_model import LoadedModel
from ecr_server.ranking.rankers.learned.model import Model
from ecr_server.ranking.rankers.learned.second_opinion import Opinions
from ecr_server.ranking.rankers.learned.state_codec import StateCodec
from ecr_server.training.learned.examples import TrainingExample
from ecr_server.training.learned.opinion_weights import choices_of, fit_opinion_weights
from ecr_server.training.learned.recipe import Recipe
from ecr_server.training.learned.stacking import FittedModel, fit_stack
from ecr_server.training.learned.trial import Comparison, Effort, effort_of, spread_sample


class CrossValidation:
    def __init__(self, halves: Sequence[Sequence[TrainingExample]], recipe: Recipe, start: Model | None) -> None:
        self._halves = halves
        self._recipe = recipe
        self._start = start

    @cached_property
    def _unseen(self) -> list[tuple[Sequence[TrainingExample], FittedModel]]:
        """Each half, with the networks of the other."""
        stacks = [fit_stack(half, self._recipe, self._start) for half in reversed(self._halves)]
        return list(zip(self._halves, stacks, strict=True))

    def opinion_weights(self, opinions: Opinions) -> Floats | None:
        choices = [choice for half, stack in self._unseen for choice in choices_of(half, stack, opinions)]
        return fit_opinion_weights(choices, self._start.opinion_weights if self._start else None)

    def comparison(self, rival: LoadedModel, rival_name: str, options: Options) -> Comparison:
        """Both do without the second opinion, which they would share."""
        of_trained, of_rival, quick = [], [], Options(options.language, quick=True)
        for half, stack in self._unseen:
            topics = spread_sample(
                list({id(example.topic): example.topic for example in half if example.topic}.values())
            )
            model, features = stack.model(self._recipe.encoders), {topic.pool: topic.features for topic in topics}
            learner_for = partial(LearnedLearner, model, StateCodec(model, ""), features.__getitem__, None)
            of_trained.append(effort_of(learner_for, topics, quick))
            rival.prepare(list(features), quick)
            of_rival.append(effort_of(partial(rival.learner, options=quick), topics, quick))
        return Comparison(Effort.total(of_trained), Effort.total(of_rival), rival_name)
