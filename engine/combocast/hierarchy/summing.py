"""Which leaves each node adds up."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from combocast.hierarchy.levels import Keys, level_of


def summing_matrix(nodes: Sequence[Keys], leaves: Sequence[Keys]) -> csr_array:
    """A row per node and a column per leaf, with a one where the node includes the leaf."""
    cells = []
    rows_of = defaultdict(list)
    for row, keys in enumerate(nodes):
        rows_of[keys].append(row)
    for level in {level_of(keys) for keys in nodes}:
        for column, leaf in enumerate(leaves):
            keys = tuple(label if key in level else None for key, label in enumerate(leaf))
            cells += [(row, column) for row in rows_of.get(keys, ())]
    rows, columns = np.array(cells, dtype=np.int64).reshape(-1, 2).T
    return csr_array((np.ones(len(cells)), (rows, columns)), shape=(len(nodes), len(leaves)))
