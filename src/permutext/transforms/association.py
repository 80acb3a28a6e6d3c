"""Association weighting: the ratio of a word-context count to its expectation under independence.

An entry x becomes sign(x) · log(1 + |x| / (k · R · C)), where R is its row's total of absolute
values, C is its column's smoothed probability, and k is the expectation factor.
"""

from functools import cache

import numpy as np

from permutext.linalg.sparse_matmul import PREFETCH_DISTANCE, CsrBlock
from permutext.runtime.jit import kernel, prefetch

CONTEXT_SMOOTHING = 0.75  # the exponent of column totals, which limits the weight of rare contexts

# The bits of a non-negative float32 ascend with its value. Its top 16 bits index a table of
# logarithms, and its top 13 bits index a histogram with a relative bin width of at most 1/16.
LOG_TABLE_SHIFT, HISTOGRAM_SHIFT, MAGNITUDE_MASK = 16, 19, 0x7FFFFFFF
COLUMN_RECORD = np.dtype([("index", np.uint32), ("inverse_expectation", np.float32)])


@kernel
def add_column_totals(
    columns: np.ndarray,  # (nonzeros,) uint32
    values: np.ndarray,  # (nonzeros,) float32
    totals: np.ndarray,  # (columns,) float32, updated
) -> None:
    """Add each entry's absolute value to its column's total."""
    for entry in range(len(values)):
        totals[columns[entry]] += abs(values[entry])


def convert_to_counts(sums: CsrBlock, exponent: float) -> CsrBlock:
    """Return |x| ** `exponent` for each entry x, in column 2c if x > 0, and 2c + 1 otherwise.

    Two contexts that share a column with opposite signs thus get separate columns.
    """
    counts = sums._replace(columns=np.empty_like(sums.columns), values=np.empty_like(sums.values))
    bits, table = sums.values.view(np.uint32), _build_power_table(exponent)
    _split_signs(sums.columns, bits, table, counts.columns, counts.values)
    return counts


def compute_context_probabilities(totals: np.ndarray) -> np.ndarray:
    """Return the smoothed float32 probability of each column."""
    smoothed = totals**CONTEXT_SMOOTHING
    return (smoothed / (smoothed.sum() or 1)).astype(np.float32)


class AssociationWeighting:
    """Weights the selected `columns` of one channel, and renumbers them from `offset`."""

    def __init__(
        self,
        column_count: int,
        columns: np.ndarray,
        probabilities: np.ndarray,
        offset: int,
        scale: float,
        expectation_factor: float,
    ) -> None:
        self._log_table = _build_log_table() * np.float32(scale)
        self._records = np.zeros(column_count, COLUMN_RECORD)  # zero for unselected columns
        self._records["index"][columns] = offset + np.arange(len(columns))
        self._records["inverse_expectation"][columns] = 1 / (expectation_factor * probabilities)

    def __call__(self, sums: CsrBlock) -> CsrBlock:
        out = CsrBlock(sums.first_row, *map(np.empty_like, sums[1:]))
        bits = out.values.view(np.uint32)
        _weight_entries(*sums[1:], self._records, self._log_table, *out[1:], bits)
        return out


def prune_small_entries(
    block: CsrBlock, max_loss: float, column_stop: int = 1 << 32, column_shift: int = 0
) -> CsrBlock:
    """Return the entries in columns below `column_stop`, without each row's smallest.

    The dropped entries hold at most the fraction `max_loss` of the row's sum of squares in those
    columns. `column_shift` is subtracted from every column index.
    """
    out = CsrBlock(block.first_row, *map(np.empty_like, block[1:]))
    histogram = np.zeros((MAGNITUDE_MASK >> HISTOGRAM_SHIFT) + 1)
    bits = out.values.view(np.uint32)
    size = _prune_rows(*block[1:], max_loss, column_stop, column_shift, histogram, *out[1:], bits)
    return out._replace(columns=out.columns[:size].copy(), values=out.values[:size].copy())


@cache
def _build_log_table() -> np.ndarray:
    step = 1 << LOG_TABLE_SHIFT
    midpoints = np.arange(step // 2, MAGNITUDE_MASK, step, dtype=np.uint32)
    ratios = np.minimum(midpoints, 0x7F000000).view(np.float32)  # finite values only
    return np.log1p(ratios.astype(np.float64)).astype(np.float32)


@cache
def _build_power_table(exponent: float) -> np.ndarray:
    """Return the powers of all non-negative bfloat16 values, which include the counts to 256."""
    bits = np.arange(0, MAGNITUDE_MASK, 1 << LOG_TABLE_SHIFT, dtype=np.uint32)
    values = np.minimum(bits, 0x7F000000).view(np.float32)
    return (values.astype(np.float64) ** exponent).astype(np.float32)


@kernel
def _split_signs(
    columns: np.ndarray,  # (nonzeros,) uint32
    bits: np.ndarray,  # (nonzeros,) uint32, a view of float32 values
    power_table: np.ndarray,  # (32768,) float32
    out_columns: np.ndarray,  # like columns
    out_values: np.ndarray,  # (nonzeros,) float32
) -> None:
    for entry in range(len(columns)):
        out_columns[entry] = 2 * columns[entry] + (bits[entry] >> 31)
        out_values[entry] = power_table[
            np.uint64((bits[entry] & MAGNITUDE_MASK) >> LOG_TABLE_SHIFT)
        ]


@kernel
def _weight_entries(
    offsets: np.ndarray,  # (rows + 1,) int64
    columns: np.ndarray,  # (nonzeros,) uint32
    values: np.ndarray,  # (nonzeros,) float32
    records: np.ndarray,  # (columns,) COLUMN_RECORD
    log_table: np.ndarray,  # (32768,) float32
    out_offsets: np.ndarray,  # like offsets
    out_columns: np.ndarray,  # like columns
    out_values: np.ndarray,  # like values
    out_bits: np.ndarray,  # a uint32 view of out_values
) -> None:
    size, out_offsets[0] = np.uint64(0), 0
    lookahead, last_entry = np.uint64(PREFETCH_DISTANCE), np.uint64(len(columns) - 1)
    for row in range(len(offsets) - 1):
        row_start, total = size, 1e-30
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            prefetch(records, columns[min(entry + lookahead, last_entry)])
            record = records[columns[entry]]
            out_columns[size] = record.index
            out_values[size] = values[entry] * record.inverse_expectation
            total += abs(values[entry])
            size += np.uint64(record.inverse_expectation != 0)
        inverse_total = np.float32(1 / total)
        for entry in range(row_start, size):
            out_values[entry] *= inverse_total
        for entry in range(row_start, size):
            table_index = np.uint64((out_bits[entry] & MAGNITUDE_MASK) >> LOG_TABLE_SHIFT)
            out_values[entry] = np.copysign(log_table[table_index], out_values[entry])
        out_offsets[row + 1] = size


@kernel
def _prune_rows(
    offsets: np.ndarray,  # (rows + 1,) int64
    columns: np.ndarray,  # (nonzeros,) uint32
    values: np.ndarray,  # (nonzeros,) float32
    max_loss: float,
    column_stop: int,
    column_shift: int,
    histogram: np.ndarray,  # (4096,) float64, zero on entry and on return
    out_offsets: np.ndarray,  # like offsets
    out_columns: np.ndarray,  # like columns
    out_values: np.ndarray,  # like values
    out_bits: np.ndarray,  # a uint32 view of out_values
) -> np.uint64:
    size, out_offsets[0] = np.uint64(0), 0
    for row in range(len(offsets) - 1):
        row_start = row_stop = size
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            out_columns[row_stop] = columns[entry] - column_shift
            out_values[row_stop] = values[entry]
            row_stop += np.uint64(columns[entry] < column_stop)
        min_bin, max_bin, loss_budget = len(histogram), 0, 0.0
        for entry in range(row_start, row_stop):
            bin_index = (out_bits[entry] & MAGNITUDE_MASK) >> HISTOGRAM_SHIFT
            histogram[np.uint64(bin_index)] += out_values[entry] * out_values[entry]
            min_bin, max_bin = min(min_bin, bin_index), max(max_bin, bin_index)
        for bin_index in range(min_bin, max_bin + 1):
            loss_budget += max_loss * histogram[bin_index]
        threshold_bin = min_bin
        for bin_index in range(min_bin, max_bin + 1):
            loss_budget -= histogram[bin_index]
            threshold_bin += loss_budget >= 0
            histogram[bin_index] = 0
        for entry in range(row_start, row_stop):
            is_retained = (out_bits[entry] & MAGNITUDE_MASK) >> HISTOGRAM_SHIFT >= threshold_bin
            out_columns[size], out_bits[size] = out_columns[entry], out_bits[entry]
            size += np.uint64(is_retained)
        out_offsets[row + 1] = size
    return size
