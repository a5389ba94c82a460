"""A synthetic study with the paper's design. No person made these annotations."""

import math
import random
from bisect import bisect

from ecr.relations import KINDS, RELATIONS
from ecr_eval.discourse.study import Annotation, Study

# For each kind of context, the relations that occur together in it.
PLANTED = (
    ("Background", "Elaboration", "Explanation", "Result"),
    ("Continuation", "Contrast", "Narration", "Other"),
    ("Acknowledgement", "Clarification Question", "Comment", "Question-Answer Pair"),
)

_THRESHOLDS = (-4.0, -2.5, -0.8, 1.0)
_KIND_EFFECTS = (0.0, -0.1, 0.7)


def synthetic_study(teams: int = 8, seed: int = 0) -> Study:
    """Each team of five labels 27 items."""
    generator, annotations = random.Random(seed), []
    for team in range(1, teams + 1):
        people = [[generator.gauss(0, 0.7) + base for _ in KINDS] for base in (generator.gauss(0, 1) for _ in range(5))]
        for item in range(27):
            kind, ease = item % len(KINDS), generator.gauss(0, 0.8)
            meant = generator.choice(PLANTED[kind])
            for person, leanings in enumerate(people, start=1):
                chosen = {meant if generator.random() < 0.6 else generator.choice(PLANTED[kind])}
                if generator.random() < 0.5:
                    chosen.add(generator.choice(PLANTED[kind] if generator.random() < 0.85 else RELATIONS))
                noise = math.log(1 / generator.uniform(1e-9, 1 - 1e-9) - 1)
                confidence = 1 + bisect(_THRESHOLDS, _KIND_EFFECTS[kind] + leanings[kind] + ease + noise)
                relations = tuple(relation for relation in RELATIONS if relation in chosen)
                annotations.append(
                    Annotation(f"t{team}-i{item + 1}", f"t{team}-a{person}", relations, confidence, KINDS[kind])
                )
    return Study(annotations, synthetic=True)
