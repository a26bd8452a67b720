"""Connects the parts of a gateway to each other. `server` opens what they need, and runs them."""

from dataclasses import dataclass

from regogate.config import Config
from regogate.core.allowlist import Allowlist
from regogate.core.answers import Answers
from regogate.core.arrivals import Arrivals
from regogate.core.definitions import Definitions
from regogate.core.disclosure import Disclosure
from regogate.core.executors.dispatch import Executors
from regogate.core.gate import Gate
from regogate.core.intake import Intake
from regogate.core.outcomes import OutcomeRecorder
from regogate.core.permits import Permits
from regogate.core.preparation import Preparer
from regogate.core.reconciler import Reconciler
from regogate.core.recovery import Recovery
from regogate.core.resources import Resources
from regogate.core.retries.deliveries import Deliveries
from regogate.core.retries.joining import Joiner
from regogate.core.transitions import Transitions
from regogate.core.verdicts import VerdictRecorder
from regogate.edges.api.agent import AgentApi
from regogate.edges.api.mcp import Mcp
from regogate.edges.api.mcp_cancelling import Cancellations
from regogate.edges.api.mcp_changes import Changes
from regogate.edges.api.mcp_reads import McpReads
from regogate.edges.api.mcp_scopes import Scopes
from regogate.edges.api.mcp_tools import McpTools
from regogate.edges.api.operator import OperatorApi
from regogate.identity.directory import Directory
from regogate.ledger.audit.log import AuditLog
from regogate.ledger.keyring import Keyring
from regogate.ledger.replicas import Replicas
from regogate.ledger.retention.runner import Retention
from regogate.ledger.store import Store
from regogate.ledger.webhook import Webhook
from regogate.operations.allowlist import AllowlistAdmin
from regogate.operations.approvals import Approvals
from regogate.operations.oversight import Oversight
from regogate.operations.retention import RetentionAdmin
from regogate.operations.services import Operations
from regogate.operations.sessions import SessionControl
from regogate.operations.vault import VaultAdmin
from regogate.policy.client import Policy
from regogate.privacy.vault.maintenance import VaultMaintenance
from regogate.privacy.vault.service import Vault
from regogate.runtime.metrics import Metrics
from regogate.runtime.scheduling import Semaphores
from regogate.runtime.spans import Spans
from regogate.runtime.workers.group import Group
from regogate.sessions.admission import Admission
from regogate.sessions.messages import Messages
from regogate.sessions.registry import Sessions
from regogate.sessions.state import SessionStates
from regogate.tools.catalog import Catalog

_RESULTS_LOADED_AT_ONCE = 4


@dataclass
class Gateway:
    """All the parts of one gateway. None of them is given this, so each knows only its neighbours."""

    config: Config
    store: Store
    keyring: Keyring
    audit: AuditLog
    replicas: Replicas
    directory: Directory
    catalog: Catalog
    vault: Vault
    policy: Policy
    executors: Executors
    metrics: Metrics
    spans: Spans

    def __post_init__(self) -> None:
        config, store, keyring, metrics = self.config, self.store, self.keyring, self.metrics
        self.admission = Admission(config.limits)
        self.sessions = Sessions(config.sessions, self.directory, store, self.admission)
        self.states = SessionStates(store, keyring, self.vault)
        self.webhook = Webhook(config, store, metrics)
        self.retention = Retention(config, store, keyring, self.audit, metrics)
        self._connect_the_core()
        self._connect_the_operations()

    def _connect_the_core(self) -> None:
        store, keyring, catalog, metrics, limits = (
            self.store,
            self.keyring,
            self.catalog,
            self.metrics,
            self.config.limits,
        )
        self.arrivals, self.deliveries = Arrivals(), Deliveries(store)
        self.transitions = transitions = Transitions(
            self.replicas.own, self.audit, keyring, self.webhook, metrics, self.config.sessions
        )
        self.resources = resources = Resources(store, self.replicas.own, keyring, limits.answer_seconds)
        self.disclosure = disclosure = Disclosure(self.vault, self.states, keyring, catalog)
        self.outcomes = outcomes = OutcomeRecorder(store, keyring, transitions)
        loading = Semaphores(_RESULTS_LOADED_AT_ONCE)
        preparer = Preparer(catalog, self.states, self.vault, self.executors, store, keyring, limits)
        joiner = Joiner(store, keyring, transitions, self.deliveries, metrics, loading)
        directory, max_pending = self.directory, limits.pending_per_principal
        self.allowlist = Allowlist(keyring, directory, self.states, transitions)
        verdicts = VerdictRecorder(
            store, keyring, transitions, joiner, resources, directory, self.allowlist, metrics, max_pending
        )
        self.gate = Gate(
            preparer,
            joiner,
            resources,
            self.policy,
            disclosure,
            verdicts,
            self.executors,
            outcomes,
            metrics,
            self.spans,
        )
        answers = Answers(store, keyring, transitions, catalog, loading)
        self.intake = Intake(self.gate, answers, catalog, self.admission, self.deliveries, metrics, self.spans, limits)
        path = (self.gate, self.intake, answers, transitions)
        mask = self.vault.scanner.mask
        self.definitions = Definitions(store, keyring, mask, transitions.clock)
        self.permits = Permits(store, keyring, directory, catalog, *path, self.admission, self.definitions, mask)
        self.recovery = Recovery(
            store, keyring, self.audit, transitions, self.replicas, resources, directory, limits.permit_seconds
        )
        self.reconciler = Reconciler(
            store, keyring, self.directory, catalog, self.executors, disclosure, outcomes, transitions.clock
        )

    def _connect_the_operations(self) -> None:
        config, store, keyring, audit, vault = self.config, self.store, self.keyring, self.audit, self.vault
        directory, catalog, disclosure = self.directory, self.catalog, self.disclosure
        maintenance = VaultMaintenance(store, keyring, audit, vault.scanner, config.secrets_folder)
        transitions, allowlist = self.transitions, self.allowlist
        entries = AllowlistAdmin(store, keyring, audit, directory, catalog, self.states, allowlist, transitions.clock)
        self.operations = Operations(
            directory,
            store,
            keyring,
            Approvals(store, keyring, directory, catalog, disclosure, transitions, self.intake, allowlist, entries),
            entries,
            Oversight(
                store,
                keyring,
                audit,
                directory,
                catalog,
                vault,
                disclosure,
                self.executors,
                self.outcomes,
                self.policy,
                self.transitions.clock,
            ),
            SessionControl(
                config, directory, self.sessions, self.states, vault, store, audit, keyring, catalog, self.policy
            ),
            VaultAdmin(maintenance, vault, self.states, store, audit),
            RetentionAdmin(self.retention),
        )

    def agent_api(self, group: Group) -> AgentApi:
        """Return the routes of the agent port."""
        config, catalog, intake = self.config, self.catalog, self.intake
        mcp = Mcp(
            McpTools(catalog, intake),
            McpReads(catalog, intake, self.states),
            Changes(catalog, self.sessions, self.directory, self.executors, config.limits),
            Scopes(config, catalog),
            Cancellations(self.deliveries, group),
            self.disclosure,
        )
        calls = (catalog, intake, self.arrivals, mcp)
        messages = Messages(
            self.store, self.keyring, self.audit, catalog, self.vault, self.states, self.admission, config.sessions
        )
        others = (self.policy, self.metrics, self.vault.scanner.mask, self.store)
        return AgentApi(config, self.sessions, *calls, *others, self.permits, messages)

    def operator_api(self, group: Group) -> OperatorApi:
        """Return the routes of the operator port."""
        return OperatorApi(
            self.operations,
            self.directory,
            self.policy,
            self.metrics,
            self.config.limits,
            self.vault.scanner.mask,
            group,
        )
