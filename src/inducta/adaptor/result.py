"""The base class of the results of `adapt`, `segment` and `morphs`."""

from dataclasses import asdict

from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject, serialize_metadata
from inducta.stats.mcmc_diagnostics import SamplerDiagnostics


class AdaptorResult:
    """A `Result` with sampler diagnostics. `run` is None if the model was already trained."""

    run: SamplerDiagnostics | None
    provenance: Provenance

    @property
    def interrupted(self) -> bool:
        """Whether Ctrl-C stopped the training early."""
        return self.run is not None and self.run.interrupted

    def to_json(self) -> JsonObject:
        """Return the diagnostics and provenance as JSON-serializable values."""
        return {"run": self.run and asdict(self.run)} | serialize_metadata(self)
