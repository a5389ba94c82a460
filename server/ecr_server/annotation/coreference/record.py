"""All that a coreference project's log has decided: the corpus, each set of clusters, the rounds and the notes."""

from collections import defaultdict
from collections.abc import Sequence

from ecr.v1 import project_pb2
from ecr.v1.project_pb2 import QUESTION_KIND_PLACEMENT, TEAMWORK_INDEPENDENT, LogEntry, ProjectSettings
from ecr_server.annotation.coreference.adjudicated import AdjudicatedSet
from ecr_server.annotation.coreference.annotation_set import AnnotationSet
from ecr_server.annotation.coreference.clustering import Clustering
from ecr_server.annotation.coreference.confirmations import Confirmations
from ecr_server.annotation.coreference.corpus import EVERYONE, Corpus, Effects
from ecr_server.annotation.coreference.leases import Leases
from ecr_server.annotation.coreference.predictions import Predictions, ruling_of
from ecr_server.annotation.coreference.rounds import Rounds
from ecr_server.annotation.history import DECISIONS, History, Role, action_of

CORPUS_ACTIONS = ("added", "update", "correction")


class Record:
    def __init__(self, settings: ProjectSettings, history: History) -> None:
        self.settings = settings
        self.history = history
        self.independent = settings.teamwork == TEAMWORK_INDEPENDENT
        self.corpus = Corpus(settings)
        self.documents = self.corpus.documents
        self.has_budget = settings.pruning.HasField("budget")
        self.leases = Leases()
        self.predictions = Predictions(self.corpus)
        self.confirmations = Confirmations(self.corpus)
        self.adjudicated = AdjudicatedSet(self.documents, self._judges)
        # That of EVERYONE is a shared project's one set, and in an independent project where each annotator begins.
        self._clusterings = {EVERYONE: Clustering(self.documents)}
        self._rounds: dict[AnnotationSet, Rounds] = {}
        self._notes: dict[str, list[LogEntry]] = defaultdict(list)  # by mention
        self._reopenings: set[int] = set()

    def clusters_of(self, role: Role) -> AnnotationSet:
        return self.adjudicated if role.adjudicating else self.clustering_of(role.annotator)

    def clustering_of(self, annotator: str) -> Clustering:
        return self._clusterings.get(annotator, self._clusterings[EVERYONE])

    def rounds_of(self, role: Role) -> Rounds:
        clusters = self.clusters_of(role)
        return self._rounds.setdefault(clusters, Rounds(clusters))

    def annotators(self) -> list[str]:
        """Those who have decided something, here or in a file that was imported."""
        working = {role.annotator for role in self.history.roles() if not role.adjudicating}
        return sorted(working.union(name for name, names in self.corpus.imported.items() if name and names))

    def notes_on(self, mention_id: str, role: Role) -> dict[str, str]:
        latest = {entry.annotator: entry.note.text for entry in self._notes.get(mention_id, ())}
        sees_all = role.adjudicating or not self.independent
        return {name: text for name, text in latest.items() if text and (sees_all or name == role.annotator)}

    def add_ruling(self, entry: LogEntry, role: Role) -> None:
        """Writes into an answer or an edit what it decides, where a later change could otherwise reinterpret it."""
        entry.ClearField("ruling")
        ruling = self.adjudicated.ruling_of(entry) if role.adjudicating else None
        if self.has_budget:
            first = entry.answer.target_id or entry.merge.first_id or entry.move.mention_ids[0]
            ruling = ruling_of(entry, self.clusters_of(role).around(first))
        if ruling:
            entry.ruling.CopyFrom(ruling)

    def apply(self, entry: LogEntry) -> None:
        action, role = action_of(entry), Role.of(entry)
        if action in CORPUS_ACTIONS:
            self._follow(self.corpus.apply(entry), entry.sequence)
            return
        if action == "note":
            self._notes[entry.note.mention_id].append(entry)
            return
        if action == "confirmed":
            self.confirmations.add(entry)
            return
        if action == "prediction":
            self.predictions.add(entry)
            self._clusterings[EVERYONE].apply(entry)
            return
        if not role.adjudicating:
            self._make_clustering(role.annotator)
        if action == "round":
            self.rounds_of(role).start(entry)
            return
        self._complete_format_1(entry)
        self.clusters_of(role).apply(entry)
        if action in DECISIONS:
            self.rounds_of(role).follow(entry)
            if self.has_budget:
                self.predictions.follow(entry)
        if not self.independent and (action == "offer" or entry.answer.kind == QUESTION_KIND_PLACEMENT):
            topic = self.documents.places[entry.offer.target_id or entry.answer.target_id].topic
            self.leases.renew(topic, entry, self.history.has_decided(role))

    def remove(self, entries: Sequence[LogEntry], sequence: int) -> None:
        """Takes back one step, which comes first, with the offers and starts that followed from it."""
        step, role = entries[0], Role.of(entries[0])
        if action_of(step) in CORPUS_ACTIONS:
            effects = self.corpus.take_back(step.sequence, sequence)
            if step.sequence in self._reopenings:
                for clustering in self._clusterings.values():
                    clustering.cancel_reopening(step.sequence, sequence)
            self._follow(effects._replace(newcomers=[]), sequence)
        elif step.HasField("note"):
            self._notes[step.note.mention_id].remove(step)
        elif step.HasField("confirmed"):
            self.confirmations.remove(step)
        else:
            if not step.HasField("round"):
                fallen = self.predictions.remove(step, sequence) if self.has_budget else []
                self.clusters_of(role).remove([*entries, *fallen], sequence)
            self.rounds_of(role).remove({entry.sequence for entry in entries})

    def _follow(self, effects: Effects, sequence: int) -> None:
        if effects.reseeded:
            for annotator in self.corpus.imported:
                self._make_clustering(annotator)
            for annotator in self._clusterings:
                self._seed(annotator, sequence)
        if effects.newcomers and not self.has_budget:  # with one, the next prediction compares them
            self._reopenings.add(sequence)
            for clustering in self._clusterings.values():
                clustering.reopen(effects.newcomers, sequence)

    def _make_clustering(self, annotator: str) -> None:
        if self.independent and annotator not in self._clusterings:
            self._clusterings[annotator] = Clustering(self.documents)
            self._seed(annotator, 0)

    def _seed(self, annotator: str, sequence: int) -> None:
        imported = self.corpus.imported
        self._clusterings[annotator].seed(
            imported[EVERYONE], imported.get(annotator, {}) if annotator else {}, sequence
        )

    def _judges(self) -> list[Clustering]:
        """Until someone has decided anything, the mentions that needed no question are placed all the same."""
        return [self._clusterings[name] for name in self.annotators() or sorted(self._clusterings)]

    def _complete_format_1(self, entry: LogEntry) -> None:
        """Its answers have no kind, and its adjudicators' entries no ruling."""
        if entry.HasField("answer") and not entry.answer.kind:
            entry.answer.kind = _kind_in_format_1(entry.answer.queue, Role.of(entry))
        if entry.adjudicating and not entry.HasField("ruling"):
            self.add_ruling(entry, Role.of(entry))


def _kind_in_format_1(queue: int, role: Role) -> project_pb2.QuestionKind.ValueType:
    if queue == project_pb2.QUEUE_AUDIT:
        return project_pb2.QUESTION_KIND_AUDIT
    if queue == project_pb2.QUEUE_REVIEW:
        return project_pb2.QUESTION_KIND_MERGE
    return project_pb2.QUESTION_KIND_DISAGREEMENT if role.adjudicating else QUESTION_KIND_PLACEMENT
