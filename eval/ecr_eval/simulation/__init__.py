"""The paper's simulation: gold labels answer a ranker's questions."""

from ecr_eval.simulation.estimate import Estimate, estimate
from ecr_eval.simulation.plan import Plan
from ecr_eval.simulation.report import Curve, Point, Report, write_csv
from ecr_eval.simulation.run import simulate

__all__ = ["Curve", "Estimate", "Plan", "Point", "Report", "estimate", "simulate", "write_csv"]
