"""Sends the probe's requests, each as a logged call."""

import secrets
import time
from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.characters.access import usable_characters
from chatapp.connections.access import usable_connections
from chatapp.connections.models import Connection
from chatapp.jobs.models import Job
from chatapp.jobs.queue import JobFailed, enqueue, handler
from chatapp.usage.asking import ask_sync
from chatapp.usage.models import ProbeResult, Purpose
from chatapp.usage.probe.findings import Findings, Reading, conclude
from chatapp.usage.probe.plan import LATE_SYSTEM, Plan, plan_probe, request_of
from providers.types import Problem, ProviderError, Section

# A hosted cache takes a few seconds to make an entry readable.
SETTLE_SECONDS = 3.0


def run_probe(user: User, connection: Connection, plan: Plan, before_each: Callable[[int], object]) -> Findings:
    """Raises ProviderError."""
    readings: list[Reading] = []
    late_system_refused = False
    for experiment in plan.experiments:
        sections, session, reply = experiment.opening, secrets.token_hex(8), ""
        for number, step in enumerate(((), *experiment.steps)):
            if step:
                sections += (Section("assistant", reply or "…"), *step)
            if number and connection.profile.kind in ("hosted", "other"):
                time.sleep(SETTLE_SECONDS)
            before_each(len(readings) + 1)
            try:
                answer = ask_sync(user, connection, request_of(sections, session), purpose=Purpose.PROBE)
            except ProviderError as error:
                # A chat template that objects makes a local server fail, which reads as busy.
                if experiment.name == LATE_SYSTEM and step and error.problem in (Problem.REFUSED, Problem.BUSY):
                    late_system_refused = True
                    break
                raise
            reply = answer.text.strip()
            readings.append(Reading.of(experiment.name, answer.call))
    findings = conclude(connection, readings, late_system_refused=late_system_refused)
    ProbeResult.objects.update_or_create(
        user=user, connection=connection, defaults={"findings": findings.model_dump(mode="json")}
    )
    return findings


def latest_findings(user: User) -> dict[int, Findings]:
    """By connection id."""
    stored = ProbeResult.objects.filter(user=user).values_list("connection_id", "findings")
    return {connection_id: Findings.model_validate(findings) for connection_id, findings in stored}


def latest_job(user: User, connection: Connection) -> Job | None:
    return Job.objects.filter(owner=user, key=_key(user, connection)).order_by("pk").last()


@transaction.atomic
def ask_for_probe(user: User, connection: Connection, character_id: int) -> None:
    """A second click while it runs pays for nothing more."""
    User.objects.select_for_update().get(pk=user.pk)
    job = latest_job(user, connection)
    if job is None or job.is_over:
        arguments: dict[str, Any] = {"connection_id": connection.pk, "character_id": character_id}
        enqueue(probe_job, owner=user, key=_key(user, connection), label=_("Probing"), **arguments)


def _key(user: User, connection: Connection) -> str:
    return f"probe {user.pk} {connection.pk}"


@handler
def probe_job(job: Job, connection_id: int, character_id: int) -> None:
    assert job.owner is not None
    if job.done:  # The user agreed to pay for one run.
        raise JobFailed(_("The site stopped in the middle of the probe. Run it again if you wish."))
    connection = usable_connections(job.owner).filter(pk=connection_id).first()
    character = usable_characters(job.owner).filter(pk=character_id).first()
    if connection is None or character is None:
        raise JobFailed(_("The connection or the character has been deleted."))
    plan = plan_probe(connection, character, job.owner.username)
    total = len(plan.requests) + 1
    try:
        run_probe(job.owner, connection, plan, lambda number: job.report(number, total))
    except ProviderError as error:
        raise JobFailed(str(error)) from None
