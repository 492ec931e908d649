"""Boosted trees, run without a branch, in two ways that give the same bits.

A few rows walk: eight trees at once, which hides the wait for each load. The walk is scalar, since NEON has no
gather and on x86 one is no faster than its separate loads. Many rows are swept through every split on the vector
path (trees.pxi), down to the level at which a tree has so many splits that to walk the rest is less work.
"""

import numpy as np

from skerry.kernels.arrays import checked
from skerry.kernels.errors import SkerryError
from skerry.kernels.paths import active_path

from libc.math cimport exp
from libc.stdint cimport INT32_MAX, INT32_MIN, int32_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from loops cimport SWEEP, WIDEST, Loops, Split, Tree, loops_of

include "../buffers.pxi"

cdef enum:
    ABREAST = 8   # trees walked together
    WORDS = 4     # in a node; nodes are found by word, since a CPU scales an index by four for nothing
    BLOCK = 32    # rows that walk each group of trees while that group is in the cache
    CACHE_LINE = 64
    FIRST_LABEL = 1 << 23   # A number is added to these bits of the least normal float, to be compared as a float.
    SWEEP_COST = 6   # of one split for a block of rows, in steps of one row's walk; measured on x86

MAX_FEATURES = 1 << 16
MAX_OUTPUTS = 1 << 12
MAX_DEPTH = 64
CACHED_NODES = 1 << 17  # They take 2 MiB. A walk through more waits for memory, and its steps cost double.
MAX_SWEPT_NODES = 1 << 24  # The tables for more would take gigabytes to make.

cdef uint32_t SIGN = 1u << 31

cdef struct Node:
    # It sends a row to `child`, or to the node after that if the row's key at `slot` is above `limit`.
    # A leaf is its own child, and has a limit that nothing exceeds. Its fields share a cache line.
    int32_t limit
    uint32_t slot, child
    float leaf

cdef struct Group:
    uint32_t roots[ABREAST]
    uint32_t depth, output


cdef inline int32_t sort_key(float x) noexcept nogil:
    """An integer that orders as the float does. Adding zero makes the two zeros one."""
    cdef int32_t bits
    x += <float>0
    memcpy(&bits, &x, 4)
    return bits ^ ((bits >> 31) & INT32_MAX)


cdef class Sweep:
    """The top of each tree, as a list of splits. Each leaf has a label of its own in its tree."""

    cdef const Tree[::1] trees
    cdef const Split[::1] splits
    # For each tree, the levels that are left to walk from the nodes whose numbers are its labels. Where it is -1,
    # the labels are the leaves' values, and nothing is looked up.
    cdef const int32_t[::1] left_to_walk
    # For the walk, by each node's number. Limits are unsigned, since a CPU then adds a comparison's carry in one step.
    cdef const uint32_t[::1] limits, columns, children
    cdef const float[::1] values
    cdef bint walks

    def __init__(self, nodes, groups, block):
        child, value, roots = nodes["child"] // WORDS, nodes["leaf"], groups["roots"].ravel() // WORDS
        tree, level, node = descendants(roots, child)
        depth = level[np.searchsorted(tree, np.arange(len(roots)), "right") - 1]
        step_cost = block if len(nodes) <= CACHED_NODES else 2 * block
        cut = cheapest_cuts(tree, level, child[node] != node, depth, step_cost)
        below = level - cut[tree]
        child[node[below == 0]] = node[below == 0]
        tree, node = tree[below <= 0], node[below <= 0]
        is_leaf, leftmost = child[node] == node, child
        for _ in range(cut.max()):
            leftmost = child[leftmost]

        bits = (value + np.float32(0)).view(np.uint32)  # Two leaves that are worth the same need other labels.
        leaves = np.sort((tree.astype(np.int64) << 32 | bits[node])[is_leaf])
        numbered = cut < depth
        numbered[leaves[1:][np.diff(leaves) == 0] >> 32] = True
        self.left_to_walk = np.where(numbered, depth - cut, -1).astype(np.int32)
        self.walks = numbered.any()
        if self.walks:
            self.limits, self.values = nodes["limit"].view(np.uint32) ^ np.uint32(SIGN), value.copy()
            self.columns, self.children = nodes["slot"] // 2 * np.uint32(block), nodes["child"] // WORDS

        def label(tree, node):
            leaf = leftmost[node]
            return np.where(numbered[tree], (leaf + FIRST_LABEL).astype(np.uint32).view(np.float32), value[leaf])

        tree, node, each = tree[~is_leaf], node[~is_leaf], np.arange(len(roots))
        firsts, ends = np.searchsorted(tree, each), np.searchsorted(tree, each + 1)
        sides = label(tree, child[node]), label(tree, child[node] + 1)
        self.trees = np.rec.fromarrays([firsts, ends, label(each, roots)], "i4,i4,f4")
        self.splits = np.rec.fromarrays([nodes["slot"][node] // 2, value[node], *sides], "i4,f4,f4,f4")

    cdef void walk_on(self, int levels, const uint32_t* keys, Py_ssize_t count, float* labels) noexcept nogil:
        """From the nodes that a sweep reached, to their leaves' values. Rows go abreast, so one tree has the cache."""
        cdef const uint32_t* limit = &self.limits[0]
        cdef const uint32_t* column = &self.columns[0]
        cdef const uint32_t* child = &self.children[0]
        cdef size_t at[ABREAST]
        cdef uint32_t label
        cdef int _rows, _level, j
        for _rows in range((count + ABREAST - 1) // ABREAST):
            for j in range(ABREAST):
                memcpy(&label, labels + j, 4)
                at[j] = label - FIRST_LABEL
            for _level in range(levels):
                for j in range(ABREAST):
                    at[j] = <size_t>child[at[j]] + (limit[at[j]] < (keys + j)[column[at[j]]])
            for j in range(ABREAST):
                labels[j] = self.values[at[j]]
            labels, keys = labels + ABREAST, keys + ABREAST


cdef class Forest:
    """Gives XGBoost's probabilities. docs/sonar-model.md lists the arrays."""

    cdef readonly Py_ssize_t features, outputs
    cdef const double[::1] base
    cdef const Group[::1] groups
    cdef Node[::1] nodes
    cdef const Loops* loops
    cdef bint can_sweep
    cdef object tables   # what a Sweep is made from. A box never has rows enough to need one.
    cdef Sweep sweep

    def __init__(self, arrays):
        nodes, trees = np.size(arrays.get("child", ())), np.size(arrays.get("root", ()))
        self.features = checked(arrays, "feature_count", np.int32, (1,))[0]
        self.outputs = np.size(arrays.get("base", ()))
        if not (1 <= self.features <= MAX_FEATURES and 1 <= self.outputs <= MAX_OUTPUTS):
            raise SkerryError(f"a forest takes up to {MAX_FEATURES} features and {MAX_OUTPUTS} classes")
        self.base = checked(arrays, "base", np.float32, (self.outputs,)).astype(float)
        root = indices(arrays, "root", trees, nodes)
        output = indices(arrays, "output", trees, self.outputs)
        child = indices(arrays, "child", nodes, nodes)
        feature = indices(arrays, "feature", nodes, self.features)
        value = checked(arrays, "value", np.float32, (nodes,))
        missing_left = checked(arrays, "missing_left", np.bool_, (nodes,))
        is_leaf = child == np.arange(nodes)

        # One more leaf, worth nothing, fills the groups that are short of trees.
        self.groups = groups = grouped(root, output, depths(root, child, is_leaf), nodes)
        table = np.zeros(nodes + 1, [("limit", "i4"), ("slot", "u4"), ("child", "u4"), ("leaf", "f4")])
        table["child"] = WORDS * np.append(child, nodes)
        table["slot"][:nodes] = 2 * feature + ~missing_left
        table["leaf"][:nodes] = value
        self.nodes = table
        cdef Py_ssize_t i
        for i in range(self.nodes.shape[0]):
            self.nodes[i].limit = INT32_MAX if self.nodes[i].child == WORDS * i else sort_key(self.nodes[i].leaf) - 1

        self.loops, self.tables = loops_of(active_path()), (table, groups)
        self.can_sweep = self.loops.lanes > 1 and nodes < MAX_SWEPT_NODES and are_trees(root, child, is_leaf)

    def predict(self, rows):
        """Return float32 probabilities: one for each row if binary, else a row of them. NaN is a missing value."""
        rows = as_contiguous(rows, FLOAT32)
        cdef Buffer source = buffer_of(rows)
        if source.ndim != 2 or source.width != self.features:
            raise SkerryError(f"the forest takes rows of {self.features} features, not the shape {rows.shape}")
        cdef Py_ssize_t count = source.size // self.features, full = SWEEP * self.loops.lanes
        cdef bint may_sweep = self.can_sweep and 2 * count >= full   # A sweep costs as much for a part of a block.
        if may_sweep and self.sweep is None:
            made = Sweep(*self.tables, full)
            self.sweep = self.sweep or made  # Another thread may have made one meanwhile, and be using it.
        probabilities = empty(count, FLOAT32) if self.outputs == 1 else empty((count, self.outputs), FLOAT32)
        cdef float* out = <float*>buffer_of(probabilities).data
        cdef const float* given = <const float*>source.data
        cdef Py_ssize_t most = full if may_sweep else min(count, <Py_ssize_t>BLOCK), block, row
        cdef double* margins = <double*>malloc(most * (8 * self.outputs + 12 * self.features) + CACHE_LINE)
        if margins == NULL:
            raise MemoryError
        cdef size_t room = <size_t>(margins + most * self.outputs) + CACHE_LINE - 1
        cdef float* columns = <float*>(room - room % CACHE_LINE)
        cdef int32_t* keys = <int32_t*>(columns + most * self.features)
        with nogil:
            while count:
                block = min(most, count)
                for row in range(block):
                    memcpy(margins + row * self.outputs, &self.base[0], self.outputs * sizeof(double))
                if may_sweep and 2 * block >= full and self.loops.all_finite(given, block * self.features):
                    self.add_sweeps(given, block, columns, keys, margins)
                else:
                    self.add_walks(given, block, keys, margins)
                for row in range(block):
                    to_probabilities(margins + row * self.outputs, self.outputs, out + row * self.outputs)
                given, out, count = given + block * self.features, out + block * self.outputs, count - block
        free(margins)
        return probabilities

    cdef void add_walks(self, const float* rows, Py_ssize_t count, int32_t* keys, double* margins) noexcept nogil:
        cdef Py_ssize_t i, row
        cdef const Group* group
        cdef const Node* nodes = &self.nodes[0]
        to_keys(rows, count * self.features, keys)
        for i in range(self.groups.shape[0]):
            group = &self.groups[i]
            for row in range(count):
                margins[row * self.outputs + group.output] += walk(group, nodes, keys + 2 * row * self.features)

    cdef void add_sweeps(
        self, const float* rows, Py_ssize_t count, float* columns, int32_t* keys, double* margins
    ) noexcept nogil:
        cdef Py_ssize_t full = SWEEP * self.loops.lanes, i, j, row
        cdef float labels[ABREAST][SWEEP * WIDEST]
        cdef float sums[SWEEP * WIDEST]
        cdef int32_t levels
        for i in range(self.features):
            for row in range(count):
                columns[i * full + row] = rows[row * self.features + i]
            for row in range(count, full):
                columns[i * full + row] = 0
        if self.sweep.walks:
            for i in range(self.features * full):
                keys[i] = sort_key(columns[i]) ^ SIGN
        for i in range(self.groups.shape[0]):
            for j in range(ABREAST):
                self.loops.sweep(&self.sweep.trees[i * ABREAST + j], &self.sweep.splits[0], columns, labels[j])
                levels = self.sweep.left_to_walk[i * ABREAST + j]
                if levels >= 0:
                    self.sweep.walk_on(levels, <uint32_t*>keys, count, labels[j])
            for row in range(count):
                sums[row] = sum_abreast(&labels[0][row], SWEEP * WIDEST)
            for row in range(count):
                margins[row * self.outputs + self.groups[i].output] += sums[row]


cdef inline void to_keys(const float* values, Py_ssize_t count, int32_t* keys) noexcept nogil:
    """Each value gets two keys. They differ only for NaN, which is lowest in one and highest in the other."""
    cdef Py_ssize_t i
    cdef int32_t key
    for i in range(count):
        key = sort_key(values[i])
        keys[2 * i] = key if values[i] == values[i] else INT32_MIN
        keys[2 * i + 1] = key if values[i] == values[i] else INT32_MAX


cdef inline float walk(const Group* group, const Node* nodes, const int32_t* keys) noexcept nogil:
    cdef const int32_t* limit = &nodes.limit
    cdef const uint32_t* slot = &nodes.slot
    cdef const uint32_t* child = &nodes.child
    cdef const float* leaf = &nodes.leaf
    cdef uint32_t at[ABREAST]
    cdef float leaves[ABREAST]
    cdef uint32_t _level
    cdef int j
    for j in range(ABREAST):
        at[j] = group.roots[j]
    for _level in range(group.depth):
        for j in range(ABREAST):
            at[j] = child[at[j]] + WORDS * (keys[slot[at[j]]] > limit[at[j]])
    for j in range(ABREAST):
        leaves[j] = leaf[at[j]]
    return sum_abreast(leaves, 1)


cdef inline float sum_abreast(const float* a, Py_ssize_t step) noexcept nogil:
    """In one order, so that a row's result does not depend on how it was found."""
    return (((a[0] + a[step]) + (a[2 * step] + a[3 * step]))
            + ((a[4 * step] + a[5 * step]) + (a[6 * step] + a[7 * step])))


cdef inline void to_probabilities(double* margins, Py_ssize_t outputs, float* out) noexcept nogil:
    cdef double top = margins[0], total = 0
    cdef Py_ssize_t i
    if outputs == 1:
        out[0] = 1 / (1 + exp(-top))
        return
    for i in range(outputs):
        top = max(top, margins[i])
    for i in range(outputs):
        margins[i] = exp(margins[i] - top)
        total += margins[i]
    for i in range(outputs):
        out[i] = margins[i] / total


cdef indices(arrays, name, count, bound):
    values = checked(arrays, name, np.int32, (count,))
    if count and not 0 <= values.min() <= values.max() < bound:
        raise SkerryError(f"the forest's {name} points outside its {bound} entries")
    return values


cdef depths(root, child, is_leaf):
    """Each tree's depth. This also proves that every walk stays inside the nodes and ends on a leaf."""
    branches = np.flatnonzero(~is_leaf)
    left = child[branches]
    if (left + 1 >= len(child)).any():
        raise SkerryError("the forest's child points outside its nodes")
    height = np.zeros(len(child), np.uint8)
    for _ in range(MAX_DEPTH + 1):
        taller = 1 + np.maximum(height[left], height[left + 1])
        if np.array_equal(taller, height[branches]):
            return height[root]
        height[branches] = taller
    raise SkerryError(f"the forest has a loop, or a tree deeper than {MAX_DEPTH}")


cdef bint are_trees(root, child, is_leaf) except -1:
    """Whether there is a split to sweep, and no node is reached in two ways."""
    left = child[~is_leaf]
    return not is_leaf[root].all() and np.bincount(np.concatenate([root, left, left + 1])).max() == 1


cdef descendants(roots, child):
    """The tree, level and number of every node: tree by tree, with parents before their children."""
    trees, nodes = [np.arange(len(roots))], [roots]
    for level in range(MAX_DEPTH):
        branches = child[nodes[level]] != nodes[level]
        trees.append(np.repeat(trees[level][branches], 2))
        nodes.append((child[nodes[level][branches], None] + np.arange(2)).ravel())
    levels = np.repeat(np.arange(len(nodes)), [len(some) for some in nodes])
    order = np.argsort(np.concatenate(trees), kind="stable")
    return np.concatenate(trees)[order], levels[order], np.concatenate(nodes)[order]


cdef cheapest_cuts(tree, level, is_split, depth, step_cost):
    """For each tree, how many levels to sweep: at least one. To start a walk costs about as much as a level of it."""
    levels = np.arange(1, depth.max() + 1)
    splits = np.bincount((tree * len(levels) + level)[is_split], minlength=len(depth) * len(levels))
    steps = np.where(levels < depth[:, None], depth[:, None] - levels + 1, 0)
    costs = SWEEP_COST * splits.reshape(len(depth), -1).cumsum(axis=1) + step_cost * steps
    return np.minimum(levels[costs.argmin(axis=1)], depth)


cdef grouped(root, output, depth, filler):
    """Group trees that add to the same output and are about as deep: a group takes as long as its deepest."""
    groups = []
    for index in np.flatnonzero(np.bincount(output)):
        trees = np.flatnonzero(output == index)
        trees = trees[np.argsort(-depth[trees].astype(int), kind="stable")]
        roots = np.append(root[trees], np.full((ABREAST - len(trees) % ABREAST) % ABREAST, filler)).reshape(-1, ABREAST)
        groups += zip(WORDS * roots, depth[trees[::ABREAST]], [index] * len(roots))
    return np.array(groups, [("roots", "u4", ABREAST), ("depth", "u4"), ("output", "u4")])
