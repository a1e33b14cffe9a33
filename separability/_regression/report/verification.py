"""Check a report's claims against a model, by its certificates alone."""

import numpy as np

from separability._budget import Budget
from separability._proof.separation.certificate import Certificate, require
from separability._proof.separation.effects import Dummies
from separability._proof.separation.frames import Frame, Snapped, vanishing_rows
from separability._proof.separation.rows import Vector
from separability._regression.model.inequalities import Constraints, Model, all_tied, constraints
from separability._regression.model.reading import Study
from separability._regression.model.separation import (
    Dependencies,
    Separation,
    aliased,
    columns_with,
    exact_dependencies,
    fixed_by,
    without,
)
from separability._regression.report.cause import explain
from separability._regression.report.report import Report, plain_facts


def proved_report(study: Study, report: Report, budget: Budget) -> Separation:
    """What the certificate proves. Raises `Unproved` unless all the report's parts agree."""
    design, asked = study.design, report.question
    require(report.certificate and asked and asked[:2] == study.question[:2])
    assert report.certificate and asked
    require(asked == study.question or None in (asked.table, study.question.table))
    found, direction = _proved(study.model, report.certificate, budget)
    require(all(getattr(report, key) == part for key, part in plain_facts(study, found).items()))
    if report.signs is not None:
        found.frame.proved_signs(report.signs, found.basis, budget)
    if report.coefficients is not None:
        require([*report.coefficients.items()] == [*found.fates(design, report.signs).items()])
    if report.terms is None or not len(found.strict):
        require(not (report.terms or report.cause))
        return found
    terms = [term for term in design.terms if term.name in report.terms]
    require(report.terms == tuple(term.name for term in terms))
    columns = columns_with(design, terms)
    if report.explanation is None:
        require(np.isin(found.columns_of([direction]), columns).all())
    else:
        require(report.certificate.up_to_rounding or not report.explanation.basis)
        part = _proved(study.model.with_columns(columns), report.explanation, budget)[0]
        require((part.strict_counts >= found.strict_counts).all())
    require(report.cause in (None, tuple(explain(design, found, terms, budget).sentences)))
    return found


def _proved(model: Model, certificate: Certificate, budget: Budget) -> tuple[Separation, Vector]:
    dependencies = _dependencies(model, certificate, budget)
    require(certificate.aliased.tolist() == list(dependencies))
    system = constraints(model.with_columns(without(model, dependencies)))
    if certificate.basis:
        frame = system.with_dummies()
        frame = Snapped.of(frame, [v.vector(frame.A.shape[1]) for v in certificate.basis], budget)
    else:
        frame = _frame(system, budget)
    direction = certificate.direction.vector(frame.A.shape[1])
    strict, basis = frame.proved(certificate.ties, direction, budget)
    found = Separation(model, dependencies, system, frame, frame.in_model(strict), basis)
    if certificate.sturdy is None:
        require(frame.survives(direction, strict, budget))
    else:
        whole = constraints(model).with_dummies()
        sturdy = certificate.sturdy.vector(whole.A.shape[1])
        strict = whole.strict(sturdy, budget)
        require(found.kind == "complete" and len(strict) == len(whole.equal))
        require(whole.survives(sturdy, strict, budget))
    return found, direction


def _dependencies(model: Model, certificate: Certificate, budget: Budget) -> Dependencies:
    """The exact ones are a matter of rank, and need no certificate."""
    near: Dependencies = {}
    if certificate.relations:
        frame = all_tied(model).with_dummies()
        vectors = [relation.vector(frame.A.shape[1]) for relation in certificate.relations]
        require(all(vectors) and vanishing_rows(frame.A, vectors, budget).all())
        near = fixed_by({max(vector): vector for vector in vectors}, frame.hidden)
    return aliased(model, near, lambda system: exact_dependencies(_frame(system, budget), budget))


def _frame(system: Constraints, budget: Budget) -> Frame:
    require(not isinstance(frame := system.frame(budget), Dummies))
    return frame
