"""A project opened with one set of options. Each part is loaded when first needed, and only once."""

import functools
import pathlib
import re
from typing import NamedTuple

from .. import errors
from ..chart import context, engine
from ..project import files, layout, nodefile, recorded, scopes, value_scopes
from ..project import modeline as modelines
from ..project import values as project_values
from ..project import vault as vaults
from ..secrets import redaction
from ..talos import base
from ..talos import bundle as bundles
from ..talos import config as configs
from ..talos import contract as contracts
from ..talos import schema as schemas
from ..yamltree import nodes
from . import manifests


class Options(NamedTuple):
    """What flags override. `stand_ins` makes up secrets that are not at hand; nothing made so may be sent."""

    talos_version: str | None = None
    kubernetes_version: str | None = None
    secrets: pathlib.Path | None = None
    values: project_values.Flags = project_values.Flags()
    stand_ins: bool = False


class Workspace:
    """An open project: its contract, secrets, values, facts, patches and templates."""

    def __init__(self, project: layout.Project, options: Options, redactor: redaction.Redactor) -> None:
        self.project, self.options, self.redactor = project, options, redactor
        self.vault = vaults.Vault(project, redactor, stand_ins=options.stand_ins)
        self.facts = recorded.Store(project, self.vault)
        self.scopes = scopes.Scopes(project)
        self.value_scopes = value_scopes.ValueScopes(project)
        self.manifests = manifests.Loader(project, self.vault, self.read)
        self.files = context.Files(self.read, self._glob)
        self.base = functools.lru_cache(maxsize=8)(self._base)
        self.read_cached = functools.lru_cache(maxsize=256)(self.read)
        self._values = project_values.Loader(project, self.vault, options.values, self.is_secret)

    def _pin(self, flag: str | None, name: str, key: str) -> tuple[str, errors.Location]:
        if flag is not None:
            return flag, errors.Location(name)
        return self.project.chart.text(f"templateOptions.{key}"), self.project.chart.where(
            f"templateOptions.{key}"
        )

    @functools.cached_property
    def talos_version(self) -> str:
        return self._pin(self.options.talos_version, "--talos-version", "talosVersion")[0]

    @functools.cached_property
    def contract(self) -> contracts.Contract:
        return contracts.parse(*self._pin(self.options.talos_version, "--talos-version", "talosVersion"))

    @functools.cached_property
    def schema(self) -> schemas.Schema:
        return schemas.Schema(
            self.contract, (item.text for item in self.project.chart.items("validation.allow"))
        )

    @functools.cached_property
    def kubernetes_version(self) -> str:
        version, where = self._pin(
            self.options.kubernetes_version, "--kubernetes-version", "kubernetesVersion"
        )
        example = self.contract.default_kubernetes
        if not version and self.contract.kubernetes_documents:
            raise errors.TalmError(
                "templateOptions.kubernetesVersion is not set, and from Talos v1.14 a config needs one",
                where=where,
                hint=f"pin it in Chart.yaml to the version that the cluster runs, such as {example}",
            )
        if version and not re.fullmatch(r"v?\d+\.\d+\.\d+(-[\w.-]+)?", version, re.ASCII):
            hint = f"it becomes an image tag, so write all three numbers, such as {example}"
            raise errors.TalmError(f"`{version}` is not a Kubernetes version", where=where, hint=hint)
        return version

    def pin_notes(self) -> list[errors.Problem]:
        """List the warnings about the version pins. Raises if nothing can be rendered with them."""
        notes = []
        if not self.kubernetes_version:
            message = "kubernetesVersion is not set: each node runs its Talos release's default, which upgrades move"
            notes.append(errors.Problem(message, hint="pin templateOptions.kubernetesVersion in Chart.yaml"))
        return notes + contracts.unknown_release(self.contract)

    def stand_in_notes(self) -> list[errors.Problem]:
        """Warn that made-up secrets were used, if any were."""
        message = f"stand-ins took the place of the secrets in {', '.join(self.vault.stood_in)}; they are never applied"
        return [errors.Problem(message)] if self.vault.stood_in else []

    @functools.cached_property
    def bundle(self) -> bundles.Bundle:
        return self.vault.bundle(self.options.secrets or self.project.secrets)

    def _base(self, role: str, cluster_name: str, endpoint: str) -> configs.Config:
        inputs = base.Inputs(
            secrets=self.bundle,
            role=role,
            cluster_name=cluster_name,
            endpoint=endpoint,
            kubernetes_version=self.kubernetes_version,
        )
        return base.generate(inputs, self.schema)

    @functools.cached_property
    def engine(self) -> engine.Engine:
        return engine.Engine(self.read, self.redactor)

    def values(
        self, modeline: modelines.Modeline | None = None, where: errors.Location | None = None
    ) -> project_values.Values:
        """Load the project's values, or one node's. `where` is the modeline's place, which names the node."""
        named: list[str] = []
        if modeline:
            node = pathlib.PurePosixPath(where.file).stem if where else ""
            named = [*self.value_scopes.for_node(node, modeline), *modeline.values]
        return self._values.load(
            tuple(files.resolve_inside(self.project.root, name, where) for name in named)
        )

    def is_secret(self, value: nodes.Scalar) -> bool:
        """Whether a value was encrypted, and so is kept out of node files."""
        return self.redactor.is_value(value.text)

    def node_file(self, path: pathlib.Path) -> nodefile.NodeFile:
        """Read and parse a node file."""
        name = self.project.name_of(path)
        return nodefile.parse(files.read(path, name, verbatim=True), name)

    def read(self, name: str) -> str | None:
        """Read a file for a template, or give None if it is missing. Secrets and outside paths are refused."""
        path = files.resolve_inside(self.project.root, name)
        if path in self._unreadable or ".git" in path.relative_to(self.project.root).parts:
            hint = "pass a secret as an encrypted value, which is kept out of node files"
            raise errors.ForbiddenPathError(f"templates cannot read `{name}`", hint=hint)
        return files.read(path, name) if path.is_file() else None

    @functools.cached_property
    def _unreadable(self) -> set[pathlib.Path]:
        secret = [*self.project.plain_secret_files, self.project.root / layout.KEY, self.options.secrets]
        return {path.resolve() for path in secret if path}

    def _glob(self, pattern: str) -> list[str]:
        files.resolve_inside(self.project.root, pattern)
        found = (
            path
            for path in self.project.root.glob(pattern)
            if path.is_file() and path not in self._unreadable
        )
        return sorted(map(self.project.name_of, found))
