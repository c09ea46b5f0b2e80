"""Integer programs over several forms, and HiGHS under one clock."""

import time
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from medlex.core.arrays import Doubles

_TIME_LIMIT, _INFEASIBLE = 1, 2


class OutOfTimeError(Exception):
    """The clock stopped a search before it had either a solution or a proof that there is none."""


class Clock:
    """The time that is left to all searches. `ran_out` tells whether it has cut one short."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds
        self.ran_out = False

    @property
    def left(self) -> float:
        return max(0.0, self._end - time.monotonic())


@dataclass
class Program:
    """A program in which every form has the same variables and rows. Arrays have a row for each form.

    Over all the forms, a variable adds up to at most its `supply`.
    """

    forms: int
    cost: Doubles
    least: Doubles
    most: Doubles
    supply: Doubles
    whole: Doubles
    """1 for a variable that must be a whole number, and otherwise 0."""
    _rows: list[LinearConstraint] = field(default_factory=list)

    def require(self, terms: ArrayLike | sparse.sparray, least: ArrayLike, most: ArrayLike) -> None:
        """Bound sums on each form. `terms` has a row for each sum, and may leave out the last variables."""
        rows = sparse.coo_array(terms)
        rows.resize(rows.shape[0], len(self.cost))
        low, high = (np.tile(np.broadcast_to(bound, rows.shape[0]), self.forms) for bound in (least, most))
        self._rows.append(LinearConstraint(sparse.kron(sparse.eye_array(self.forms), rows, "csr"), low, high))

    def solve(self, clock: Clock, nodes: int | None = None, gap: float = 0, relaxed: bool = False) -> Doubles | None:
        """Return each form's values. Without a limit on `nodes`, None is a proof that there is no solution."""
        count, rows = len(self.cost), self._rows
        if self.forms > 1:
            over_forms = sparse.kron(np.ones((1, self.forms)), sparse.eye_array(count), "csr")
            rows = [*rows, LinearConstraint(over_forms, 0, self.supply)]
        result = milp(
            np.tile(self.cost, self.forms),
            integrality=np.tile(self.whole * (not relaxed), self.forms),
            bounds=Bounds(*(np.broadcast_to(bound, (self.forms, count)).ravel() for bound in (self.least, self.most))),
            constraints=rows,
            options={"time_limit": clock.left, "node_limit": nodes, "mip_rel_gap": gap},
        )
        stopped = result.status == _TIME_LIMIT and not clock.left
        if stopped:
            clock.ran_out = True
        if result.x is not None:
            return result.x.reshape(self.forms, count)
        if result.status == _INFEASIBLE or (nodes and not stopped):
            return None
        raise OutOfTimeError
