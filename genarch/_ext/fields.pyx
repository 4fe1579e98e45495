# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False
"""Splitting tidy ASCII text into fields, and reading them into columns.

Most of a parser's time goes on wrong guesses at where a field ends. So the ends are found first,
64 bytes at a time, and short numbers are read with no loop over their digits. The text is taken
in tiles that stay in the processor's cache while each column is read from them.
"""

cimport cython
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.float cimport LDBL_EPSILON
from libc.math cimport NAN, isnan, powl
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport strtod
from libc.string cimport memchr, memcmp, memcpy, memmove, memset

import numpy as np

cdef extern from "fields.h" nogil:
    ctypedef unsigned long long uint128_t "unsigned __int128"
    int list_edges(const uint8_t *text, int start, int size, uint8_t, bint, int32_t *, int wanted)
    int64_t count_lines(const uint8_t *text, int64_t size, uint8_t *odd)
    enum: MOST_ROWS
    int read_short_numbers(
        const uint8_t *text, const int32_t *edge, int step, int gap, int rows, double *, int32_t *
    )

ctypedef const uint8_t *Cursor

cdef enum:
    MAX_DIGITS = 19  # These fit in 64 bits.
    MAX_EXPONENT = 280  # With the digits, this stays clear of underflow and overflow.
    EXACT_EXPONENT = 22  # Powers of ten up to this are exact in a double.
    IN_VIEW = 12  # Arrow keeps strings up to this length inside their views.
    SLOT_BITS = 15
    MAX_LABELS = 1 << (SLOT_BITS - 1)
    MAX_PROBES = 64
    TILE_FIELDS = 2048

cdef struct Span:
    Cursor start
    Py_ssize_t size

cdef long double[MAX_EXPONENT + 1] POWERS
cdef double[EXACT_EXPONENT + 1] EXACT_POWERS
cdef double[2] SIGNS = [1, -1]
cdef uint128_t[17] FIRST_BYTES
cdef int _place
for _place in range(MAX_EXPONENT + 1):
    POWERS[_place] = powl(10, _place)
for _place in range(EXACT_EXPONENT + 1):
    EXACT_POWERS[_place] = float(f"1e{_place}")
for _place in range(17):
    memset(&FIRST_BYTES[_place], 255, _place)


def survey(const uint8_t[::1] text):
    """Count line feeds, and tell whether there is any NUL or carriage return, in one quick pass."""
    cdef uint8_t odd
    with nogil:
        lines = count_lines(&text[0], text.shape[0], &odd)
    return lines, odd != 0


def unify_line_ends(uint8_t[::1] text):
    """Turn CR LF and lone CR into LF, in place, and return the new length."""
    cdef uint8_t *start = &text[0]
    cdef uint8_t *end = start + text.shape[0]
    cdef uint8_t *written = start
    cdef uint8_t *found
    with nogil:
        while start < end:
            found = <uint8_t *>memchr(start, c'\r', end - start)
            if not found:
                found = end
            elif found + 1 == end or found[1] != c'\n':
                found[0] = c'\n'
                found += 1
            memmove(written, start, found - start)
            written += found - start
            start = found + (found + 1 < end and found[0] == c'\r' and found[1] == c'\n')
    return written - &text[0]


def first_rows(const int32_t[::1] codes):
    """Return the row in which each code first occurs. Negative codes are passed over."""
    cdef int32_t[::1] first = np.full(np.max(codes, initial=0) + 1, -1, np.int32)
    cdef Py_ssize_t row
    for row in range(codes.shape[0]):
        if codes[row] >= 0 and first[codes[row]] < 0:
            first[codes[row]] = row
    rows = np.asarray(first)
    return rows[rows >= 0]


cdef inline Cursor read_digits(Cursor at, uint64_t *number) noexcept nogil:
    cdef uint64_t value = number[0]
    while <uint8_t>(at[0] - c'0') < 10:
        value = value * 10 + (at[0] - c'0')
        at += 1
    number[0] = value
    return at


cdef bint read_unsigned(Span field, double *value) noexcept nogil:
    """Round as `strtod` does, but call it only where exact arithmetic leaves a doubt."""
    cdef uint64_t digits = 0, power = 0
    cdef Py_ssize_t exponent = 0, length
    cdef Cursor at = read_digits(field.start, &digits), mark
    cdef long double wide
    cdef char *stop
    length = at - field.start
    if at[0] == c'.':
        mark = at + 1
        at = read_digits(mark, &digits)
        exponent = mark - at
        length -= exponent
    if length == 0:
        return False
    if at[0] | 32 == c'e':
        mark = at + 1 + (at[1] == c'-' or at[1] == c'+')
        at = read_digits(mark, &power)
        if not 0 < at - mark < 9:
            return False
        exponent += -<Py_ssize_t>power if (mark - 1)[0] == c'-' else <Py_ssize_t>power
    if at != field.start + field.size:
        return False
    if length <= 15 and -EXACT_EXPONENT <= exponent <= 0:
        value[0] = <double><int64_t>digits / EXACT_POWERS[-exponent]
        return True
    mark = field.start
    while mark[0] == c'0' or mark[0] == c'.':
        length -= mark[0] == c'0'
        mark += 1
    if length == 0:
        value[0] = 0
        return True
    if length <= MAX_DIGITS and -MAX_EXPONENT <= exponent <= MAX_EXPONENT:
        wide = digits / POWERS[-exponent] if exponent < 0 else digits * POWERS[exponent]
        value[0] = <double>(wide + 4 * LDBL_EPSILON * wide)
        if value[0] == <double>(wide - 4 * LDBL_EPSILON * wide):
            return True
    value[0] = strtod(<const char *>field.start, &stop)
    return <Cursor>stop == at and value[0] >= 1e-307


cdef inline bint is_padding(uint8_t byte) noexcept nogil:
    return byte == c' ' or byte == c'\t' or byte == c'"'


@cython.final
cdef class Tile:
    """A few lines of a text at a time, with the ends of their fields."""

    cdef const uint8_t[::1] text
    cdef const uint64_t[::1] missing
    cdef int32_t[::1] edges  # The break before each field; if `spaced`, its start and its end.
    cdef Py_ssize_t width, first_row, rows, end
    cdef uint8_t separator
    cdef bint spaced

    cdef bint advance(self, Py_ssize_t rows) noexcept nogil:
        """Move on to the next rows, and return whether they are tidy."""
        cdef Py_ssize_t start = self.end
        self.first_row += self.rows
        self.rows = rows
        return self.find_edges() and self.find_line_ends() and self.is_plain(start)

    cdef bint find_edges(self) noexcept nogil:
        """Return whether the rest of the text has enough fields."""
        cdef int wanted = self.rows * self.width << self.spaced
        self.edges[0] = self.end - 1
        return wanted <= list_edges(
            &self.text[0], self.end, self.text.shape[0], self.separator, self.spaced,
            &self.edges[not self.spaced], wanted,
        )

    cdef bint find_line_ends(self) noexcept nogil:
        """Return whether each row ends a line, and none is a comment."""
        cdef Py_ssize_t row
        cdef Span field
        cdef Cursor at = NULL
        for row in range(self.rows):
            field = self.raw(row, self.width - 1)
            at = field.start + field.size
            while self.spaced and (at[0] == c' ' or at[0] == c'\t'):
                at += 1
            if at[0] != c'\n' or self.raw(row, 0).start[0] == c'#':
                return False
        self.end = at + 1 - &self.text[0]
        return True

    cdef bint is_plain(self, Py_ssize_t start) noexcept nogil:
        """Tell whether the rows are ASCII, and no quote spans two fields."""
        cdef Py_ssize_t row, column, place, size = self.end - start
        cdef Cursor at = &self.text[start]
        cdef uint8_t bits = 0
        cdef Span field
        for place in range(size):
            bits |= at[place]
        if memchr(at, c'"', size):
            for row in range(self.rows):
                for column in range(self.width):
                    field = self.raw(row, column)
                    at = <Cursor>memchr(field.start, c'"', field.size)
                    if at and not (
                        at == field.start
                        and <Cursor>memchr(at + 1, c'"', field.size - 1) == at + field.size - 1
                    ):
                        return False
        return bits < 128

    cdef inline Span raw(self, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
        cdef const int32_t *edge = &self.edges[(row * self.width + column) << self.spaced]
        cdef int32_t start = edge[0] + (not self.spaced)
        return Span(&self.text[start], edge[1] - start)

    cdef inline Span stripped(self, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
        cdef Span field = self.raw(row, column)
        while is_padding(field.start[0]) and field.size:
            field.start += 1
            field.size -= 1
        while field.size and is_padding(field.start[field.size - 1]):
            field.size -= 1
        return field

    cdef inline uint128_t head(self, Span field) noexcept nogil:
        """Return a field's first 16 bytes, or all of them followed by zeros."""
        cdef uint128_t word = 0
        cdef Py_ssize_t size = min(field.size, 16)
        if field.start - &self.text[0] + 16 <= self.text.shape[0]:
            memcpy(&word, field.start, 16)
        else:
            memcpy(&word, field.start, size)
        return word & FIRST_BYTES[size]

    cdef inline bint is_missing(self, Span field) noexcept nogil:
        cdef Py_ssize_t place
        cdef uint64_t word
        if field.size < 8:
            word = <uint64_t>self.head(field)
            for place in range(self.missing.shape[0]):
                if self.missing[place] == word:
                    return True
        return False

    cdef bint read_number(self, Span field, double *value) noexcept nogil:
        cdef int negative = field.start[0] == c'-'
        cdef int sign = negative | (field.start[0] == c'+')
        if read_unsigned(Span(field.start + sign, field.size - sign), value):
            value[0] *= SIGNS[negative]
            return True
        value[0] = NAN
        return self.is_missing(field)


cdef class Column:
    """One column's values, gathered a tile at a time."""

    cdef Py_ssize_t place
    cdef bint suits

    cdef bint read(self, Tile tile) noexcept nogil:
        """Add the tile's rows, and return whether they suit the kind of column."""
        return False


cdef class Numbers(Column):
    """Gives floats, and whether any is missing (NaN). One too small for a double does not suit."""

    cdef double[::1] values
    cdef bint any_missing

    def __init__(self, Py_ssize_t rows):
        self.values = np.empty(rows)

    cdef bint read(self, Tile tile) noexcept nogil:
        cdef double *values = &self.values[tile.first_row]
        cdef int32_t[MOST_ROWS] left
        cdef int32_t row, count = read_short_numbers(
            &tile.text[0], &tile.edges[self.place << tile.spaced], tile.width << tile.spaced,
            not tile.spaced, tile.rows, values, left,
        )
        for row in left[:count]:
            if not tile.read_number(tile.stripped(row, self.place), &values[row]):
                return False
            self.any_missing |= isnan(values[row]) != 0
        return True

    def result(self):
        return self.values.base, self.any_missing


cdef class Labels(Column):
    """Gives the distinct fields and each row's place among them. Many thousands do not suit it."""

    cdef uint32_t[::1] codes
    cdef int32_t[::1] slots  # Codes, from 1.
    cdef int32_t[256] letters  # The same for fields of one byte, as most alleles are.
    cdef Span[MAX_LABELS] fields
    cdef uint64_t[MAX_LABELS] words
    cdef Py_ssize_t count

    def __init__(self, Py_ssize_t rows):
        self.codes = np.empty(rows, np.uint32)
        self.slots = np.zeros(1 << SLOT_BITS, np.int32)

    cdef bint read(self, Tile tile) noexcept nogil:
        cdef uint32_t *codes = &self.codes[tile.first_row]
        cdef Py_ssize_t row
        cdef int32_t code
        cdef Span field
        for row in range(tile.rows):
            field = tile.raw(row, self.place)
            code = self.letters[field.start[0]] if field.size == 1 else 0
            if not code:
                code = self.find(tile, tile.stripped(row, self.place))
                if not code:
                    return False
                if field.size == 1:
                    self.letters[field.start[0]] = code
            codes[row] = code - 1
        return True

    @cython.final
    cdef inline int32_t find(self, Tile tile, Span field) noexcept nogil:
        """Return a field's code, from 1, or 0 if it is new and there is no room."""
        cdef uint128_t head = tile.head(field)
        cdef uint64_t word = <uint64_t>head, slot = word + 3 * <uint64_t>(head >> 64) + field.size
        cdef Py_ssize_t probe, code
        cdef Span known
        slot = (slot * 0x9E3779B97F4A7C15ULL) >> (64 - SLOT_BITS)
        for probe in range(MAX_PROBES):
            slot = (slot + probe) % (1 << SLOT_BITS)
            if not self.slots[slot] and self.count < MAX_LABELS:
                self.fields[self.count], self.words[self.count] = field, word
                self.count += 1
                self.slots[slot] = self.count
            code = self.slots[slot] - 1
            if code < 0 or self.words[code] != word:
                continue
            known = self.fields[code]
            if field.size < 8 or (
                known.size == field.size and not memcmp(known.start, field.start, field.size)
            ):
                return code + 1
        return 0

    def result(self):
        cdef Span field
        names = [field.start[: field.size].decode("ascii") for field in self.fields[: self.count]]
        return names, self.codes.base


cdef class Texts(Column):
    """Gives the length and the three buffers of an Arrow string_view array."""

    cdef uint8_t[::1] present, views, heap
    cdef Py_ssize_t used

    def __init__(self, Py_ssize_t rows):
        self.present = np.full(rows // 8 + 1, 255, np.uint8)
        self.views, self.heap = np.empty(16 * rows, np.uint8), np.empty(0, np.uint8)

    cdef bint read(self, Tile tile) noexcept nogil:
        cdef Py_ssize_t row
        cdef Span field
        cdef uint128_t head, view
        cdef uint8_t *views = &self.views[0]
        for row in range(tile.first_row, tile.first_row + tile.rows):
            field = tile.stripped(row - tile.first_row, self.place)
            head = tile.head(field)
            if field.size > IN_VIEW:
                if not self.used:
                    with gil:
                        self.heap = np.empty(tile.text.shape[0], np.uint8)
                head = <uint32_t>head | <uint128_t>self.used << 64
                memcpy(&self.heap[self.used], field.start, field.size)
                self.used += field.size
            elif tile.is_missing(field):
                self.present[row >> 3] &= ~(1 << (row & 7))
            view = head << 32 | <uint32_t>field.size
            memcpy(views + 16 * row, &view, 16)
        return True

    def result(self):
        heap = self.heap.base[: self.used].copy()
        return len(self.views) // 16, self.present.base, self.views.base, heap


def split(const uint8_t[::1] text, str separator, Py_ssize_t width, missing, columns):
    """Read columns from whole lines of text with no NUL, or return None if the text is not tidy.

    Tidy text is ASCII, with `width` fields on every line, no comment, and quotes only around a
    field. A space as `separator` stands for any run of spaces and tabs. Fields are stripped of
    spaces and quotes, and `missing` lists the words, of up to seven bytes, that mean no value.

    `columns` are pairs of a place and a kind of `Column`. Each gives what its kind does, or None
    if its fields do not suit the kind.
    """
    cdef Py_ssize_t rows = survey(text)[0], size = text.shape[0], index, count = len(columns)
    if not (0 < rows * width <= size < 2**30 and text[size - 1] == c'\n'):
        return None
    cdef Py_ssize_t step = min(1 + TILE_FIELDS // width, MOST_ROWS)
    cdef Tile tile = Tile()
    tile.text, tile.width = text, width
    tile.separator, tile.spaced = ord(separator), separator == " "
    tile.missing = np.array([word.encode() for word in missing], "S8").view(np.uint64)
    tile.edges = np.empty(2 * step * width + 81, np.int32)
    cdef Column column
    cdef list readers = [kind(rows) for _, kind in columns]
    for column, (place, _) in zip(readers, columns):
        if not 0 <= place < width:
            raise IndexError(place)
        column.place, column.suits = place, True
    cdef PyObject **each = PySequence_Fast_ITEMS(readers)
    cdef bint tidy = True
    with nogil:
        while tidy and tile.first_row + tile.rows < rows:
            tidy = tile.advance(min(step, rows - tile.first_row - tile.rows))
            for index in range(count if tidy else 0):
                if (<Column>each[index]).suits:
                    (<Column>each[index]).suits = (<Column>each[index]).read(tile)
    # As many rows as line feeds, each ending in one: so no row holds another.
    return [column.result() if column.suits else None for column in readers] if tidy else None
