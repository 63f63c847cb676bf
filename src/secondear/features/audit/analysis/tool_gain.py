"""What a judge gains by looking things up."""

import numpy as np

from secondear.features.audit.analysis.findings import ToolGain
from secondear.records.estimate import Estimate
from secondear.stats.arrays import Floats, Indexes, Mask, codes
from secondear.stats.bootstrap import Bootstrap
from secondear.stats.picking import Auc

_RESAMPLES = 2000


def tool_gain(
    plain_signal: str, with_tools: Floats, plain: Floats, failed: Mask, units: Indexes, seed: int
) -> ToolGain:
    """Estimates the AUC with tools minus the AUC without, on the conversations that both scored."""
    both = ~np.isnan(with_tools + plain)
    gain = Estimate(reason="the two scored no conversation in common")
    if n := int(both.sum()):
        bootstrap = Bootstrap(codes(units[both]), _RESAMPLES, seed, "task")
        tools_auc, plain_auc = (
            bootstrap(Auc(scores[both], ~failed[both]))[0] for scores in (with_tools, plain)
        )
        gain = (tools_auc - plain_auc).estimate(n, (-1, 1), "every task had the same outcome")
    if gain.low is None or gain.high is None:
        reason = f"What tools buy cannot be told: {gain.reason}."
    elif gain.low > 0 or gain.high < 0:
        reason = (
            f"With tools it tells success from failure {'better' if gain.low > 0 else 'worse'} than without."
        )
    else:
        reason = "Tools are not shown to help it tell success from failure."
    return ToolGain(over=plain_signal, auc_gain=gain, reason=reason)
