"""The evaluator."""

from collections.abc import Sequence
from typing import Any

from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log
from mmpose.registry import METRICS

from ..evaluation.protocols import PROTOCOLS, Prediction, Totals, score_video, summarise


@METRICS.register_module()
class MultiHypothesisMetric(BaseMetric):
    """MPJPE, P-MPJPE, MPJAE, PCK and AUC for each post-processor, and for the oracles P-Best and J-Best.

    Results are named "setting/measure". With `per_group`, those of each action or sequence follow, as
    "group/setting/measure". `protocol="official"` follows the conventions of D3DP's authors for the data set.
    """

    default_prefix = ""

    def __init__(self, protocol: str = "default", per_group: bool = False, **kwargs: Any):
        super().__init__(**kwargs)
        if protocol not in ("official", *PROTOCOLS):
            raise ValueError(f"unknown protocol {protocol!r}; choose default or official")
        self._protocol = protocol
        self.per_group = per_group

    @property
    def protocol(self) -> str:
        if self._protocol != "official":
            return self._protocol
        return "official_3dhp" if (self.dataset_meta or {}).get("dataset_name") == "mpi_inf_3dhp" else "official_h36m"

    def process(self, data_batch: dict[str, Any], data_samples: Sequence[Prediction]) -> None:
        (prediction,), labels = data_samples, data_batch["data_samples"]
        truth, valid = (labels[key][0].to(prediction.hypotheses.device) for key in ("poses", "valid"))
        self.results.append((labels["group"][0], score_video(prediction, truth, valid, self.protocol)))

    def compute_metrics(self, results: list[tuple[str, Totals]]) -> dict[str, float]:
        overall, by_group = summarise(results, self.protocol)
        if not self.per_group:
            return overall
        columns = [name for name in overall if name.endswith("/MPJPE")]
        rows = [f"{'':16}" + "".join(f"{name:>26}" for name in columns)]
        for group, figures in [*sorted(by_group.items()), ("all", overall)]:
            rows.append(f"{group:16}" + "".join(f"{figures.get(name, float('nan')):26.1f}" for name in columns))
        print_log("\n" + "\n".join(rows), "current")
        return overall | {f"{group}/{name}": v for group, figures in by_group.items() for name, v in figures.items()}
