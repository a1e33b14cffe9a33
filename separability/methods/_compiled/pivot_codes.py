"""The simplex method's rules and outcomes, as the numbers that its compiled loops use."""

RULES = ("dantzig", "bland", "steepest-edge", "random-edge", "shadow-vertex")
DANTZIG, BLAND, STEEPEST_EDGE, RANDOM_EDGE, SHADOW_VERTEX = range(len(RULES))
UNFINISHED, OPTIMAL, UNBOUNDED, INFEASIBLE, BROKEN, STALE = range(6)
FREE = -1
