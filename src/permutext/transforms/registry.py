"""The registry of pipeline steps. A step's module is imported only when the step runs."""

from typing import NamedTuple


class Step(NamedTuple):
    """One transform of a word-by-column matrix.

    Attributes:
        target: "module:function", relative to `permutext.transforms`. The function takes a
            `PipelineState` and returns the new matrix.
        version: Increment it whenever the output changes, so that stored vectors are rebuilt.
        uses_power: Whether the step reads `SpaceConfig.power`.
        bytes_per_nonzero: The step's peak memory for each nonzero, including its input's 8 bytes.
        bytes_per_dense_value: Its additional memory for each of (rows + columns) · `size` values.
    """

    target: str
    version: int = 1
    uses_power: bool = False
    bytes_per_nonzero: int = 24
    bytes_per_dense_value: int = 0


WEIGHTINGS = {
    "sign": Step("weightings.sign:apply_sign"),
    "pmi": Step("weightings.pmi:apply_pmi"),
    "ppmi": Step("weightings.pmi:apply_smoothed_pmi"),
    "log-entropy": Step("weightings.log_entropy:apply_log_entropy"),
    "log-entropy-unit": Step("weightings.log_entropy:apply_unit_log_entropy"),
}

REDUCTIONS = {
    "svd": Step(
        "reductions.svd:reduce_by_svd",
        uses_power=True,
        bytes_per_nonzero=12,
        bytes_per_dense_value=6,
    ),
    "pca": Step("reductions.pca:reduce_by_pca", uses_power=True, bytes_per_dense_value=28),
    "ica": Step("reductions.ica:reduce_by_ica", bytes_per_dense_value=28),
    "nmf": Step("reductions.nmf:reduce_by_nmf", bytes_per_dense_value=28),
    "random": Step(
        "reductions.random_projection:reduce_by_random_projection", bytes_per_dense_value=12
    ),
    "softmax": Step("reductions.softmax:reduce_by_softmax"),
    "variance": Step("reductions.variance:reduce_by_variance", bytes_per_dense_value=4),
}

STEPS = {
    **WEIGHTINGS,
    **REDUCTIONS,
    "center": Step("centering:apply_centering"),
    "refine": Step("refinement:refine_rows", version=3, bytes_per_nonzero=8),
    "spelling": Step("spelling:apply_spelling", version=2),
}
