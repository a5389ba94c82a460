"""The default taxonomy of discourse relations, and the kinds of context."""

RELATIONS = (
    "Acknowledgement",
    "Background",
    "Clarification Question",
    "Comment",
    "Continuation",
    "Contrast",
    "Elaboration",
    "Explanation",
    "Narration",
    "Question-Answer Pair",
    "Result",
    "Other",
)
KINDS = ("single_turn", "within_speaker", "across_speakers")  # the first is the models' reference
