"""The least solution of a monotone polynomial system (Etessami and Yannakakis 2009).

Unknowns are numbered by strongly connected component, children first, and none of them is zero.
"""

from libc.math cimport INFINITY, fabs

from fastpcfg.kernels.interrupt cimport tick

import numpy as np

cdef enum:
    DENSE = 64  # the largest component that is solved by elimination
    SWEEPS = 400
    NEWTON_STEPS = 200


cdef class System:
    cdef const int[::1] first_term, offsets, factors
    cdef const double[::1] weights
    cdef double[::1] x, step, limit, slopes
    cdef double[:, ::1] matrix
    cdef object solve_sparse
    cdef long long work

    def __init__(self, first_term, offsets, factors, weights, solve_sparse):
        self.first_term, self.offsets, self.factors, self.weights = first_term, offsets, factors, weights
        self.x, self.step, self.limit = np.zeros((3, len(first_term) - 1))
        self.slopes = np.empty(len(factors))
        self.matrix = np.empty((DENSE, DENSE))
        self.solve_sparse = solve_sparse

    def solve(self, const int[::1] bounds):
        cdef int i
        with nogil:
            for i in range(bounds.shape[0] - 1):
                self.solve_component(bounds[i], bounds[i + 1])
        return np.asarray(self.x)

    cdef int solve_component(self, int low, int high) except -1 nogil:
        cdef int i
        if not ((high - low == 1 or high - low > DENSE) and self.iterate(low, high)):
            self.newton(low, high)
        for i in range(low, high):
            if not self.x[i] < INFINITY:
                self.x[low:high] = INFINITY
                return 0
        self.round_to_one(low, high)
        return 0

    cdef double value(self, int unknown) noexcept nogil:
        """The right side of one equation, by compensated summation."""
        cdef double total = 0, lost = 0, product, larger
        cdef int term, place
        for term in range(self.first_term[unknown], self.first_term[unknown + 1]):
            product = self.weights[term]
            for place in range(self.offsets[term], self.offsets[term + 1]):
                product *= self.x[self.factors[place]]
            larger = total + product
            lost += (max(total, product) - larger) + min(total, product)
            total = larger
        return total + lost if total < INFINITY else INFINITY

    cdef int size(self, int low, int high) noexcept nogil:
        cdef int first = self.first_term[low], last = self.first_term[high]
        return last - first + self.offsets[last] - self.offsets[first]

    cdef int iterate(self, int low, int high) except -1 nogil:
        """Whether plain iteration settles, which is cheapest without recursion or far from criticality."""
        cdef int i, _sweep
        cdef bint changed
        cdef double value
        for _sweep in range(2 if high - low == 1 else SWEEPS):
            tick(&self.work, self.size(low, high))
            changed = False
            for i in range(low, high):
                value = self.value(i)
                if value > self.x[i]:
                    self.x[i], changed = value, True
                if value == INFINITY:
                    return True
            if not changed:
                return True
        return False

    cdef int newton(self, int low, int high) except -1 nogil:
        cdef double value, error, stride = INFINITY, last_error = INFINITY, last_stride = INFINITY
        cdef bint extrapolated = False
        cdef int i, _attempt
        for _attempt in range(NEWTON_STEPS):
            tick(&self.work, self.size(low, high) + DENSE * DENSE)
            error = 0
            for i in range(low, high):
                value = self.value(i)
                if value == INFINITY:
                    self.x[i] = INFINITY
                    return 0
                self.step[i] = value - self.x[i]
                if value > 0:
                    error = max(error, fabs(self.step[i]) / value)
            if error < 1e-15 or last_error / 2 < error < 1e-13:
                break
            self.differentiate(low, high)
            if not (self.eliminate(low, high) if high - low <= DENSE else self.delegate(low, high)):
                if error > 1e-13:
                    self.x[low] = INFINITY
                    return 0
                break
            last_error, last_stride, stride = error, stride, 0
            for i in range(low, high):
                self.x[i] += self.step[i]
                if self.x[i] > 0:
                    stride = max(stride, fabs(self.step[i]) / self.x[i])
            if stride > 4e-6:
                extrapolated = True
                for i in range(low, high):
                    self.limit[i] = self.x[i] + self.step[i]
        # At a double root each step halves the distance, and rounding stops that at eight digits.
        # A doubled step from further back lands closer.
        if extrapolated and stride < 1e-6 and 0.35 * last_stride < stride < 0.65 * last_stride:
            for i in range(low, high):
                self.x[i] = self.limit[i]
        return 0

    cdef void differentiate(self, int low, int high) noexcept nogil:
        """Sets `slopes` to each term's derivative by each of its factors."""
        cdef int term, place
        cdef double product
        for term in range(self.first_term[low], self.first_term[high]):
            product = self.weights[term]
            for place in range(self.offsets[term], self.offsets[term + 1]):
                self.slopes[place] = product
                product *= self.x[self.factors[place]]
            product = 1
            for place in range(self.offsets[term + 1] - 1, self.offsets[term] - 1, -1):
                self.slopes[place] *= product
                product *= self.x[self.factors[place]]

    cdef int eliminate(self, int low, int high) noexcept nogil:
        """Divides `step` by I - Jacobian. Every pivot is positive just if the spectral radius is below 1."""
        cdef int n = high - low, i, j, k, place
        cdef double* step = &self.step[low]
        cdef double ratio
        for i in range(n):
            for j in range(n):
                self.matrix[i, j] = i == j
            k = low + i
            for place in range(self.offsets[self.first_term[k]], self.offsets[self.first_term[k + 1]]):
                if self.factors[place] >= low:
                    self.matrix[i, self.factors[place] - low] -= self.slopes[place]
        for k in range(n):
            if not self.matrix[k, k] > 1e-15:
                return False
            for i in range(k + 1, n):
                ratio = self.matrix[i, k] / self.matrix[k, k]
                if ratio != 0:
                    for j in range(k + 1, n):
                        self.matrix[i, j] -= ratio * self.matrix[k, j]
                    step[i] -= ratio * step[k]
        for k in range(n - 1, -1, -1):
            for j in range(k + 1, n):
                step[k] -= self.matrix[k, j] * step[j]
            step[k] /= self.matrix[k, k]
        return True

    cdef int delegate(self, int low, int high) except -1 with gil:
        rows = np.asarray(self.offsets)[self.first_term[low:high + 1]]
        cdef int begin = rows[0], end = rows[high - low]
        return self.solve_sparse(
            rows - begin,
            np.asarray(self.factors[begin:end]) - low,
            np.asarray(self.slopes[begin:end]),
            np.asarray(self.x[low:high]),
            np.asarray(self.step[low:high]),
        )

    cdef void round_to_one(self, int low, int high) noexcept nogil:
        """Makes the answer for a tight PCFG exact: a critical component above would magnify any error."""
        cdef int i
        for i in range(low, high):
            if fabs(self.x[i] - 1) > 1e-7:
                return
        for i in range(low, high):
            self.limit[i], self.x[i] = self.x[i], 1
        for i in range(low, high):
            if fabs(self.value(i) - 1) > 1e-13:
                break
        else:
            return
        for i in range(low, high):
            self.x[i] = self.limit[i]
